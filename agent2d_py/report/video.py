"""Streaming encoders of images as H.264 in MP4, or as GIF."""

from collections.abc import Iterable
from fractions import Fraction
from typing import BinaryIO

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from agent2d_py.report.frame_figures import PALETTE_COLORS
from agent2d_py.report.frame_raster import ImageSize

_PALETTE_SIZE = 256
# On these flat images, a slower preset halves the file size at almost twice the encoding time.
_X264_OPTIONS = {"preset": "ultrafast", "crf": "26"}


def encode_mp4(
    images: Iterable[Image.Image], size: ImageSize, frame_rate: Fraction, file: BinaryIO
) -> None:
    """Write `images`, which have the even dimensions `size`, to `file` as MP4."""
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", frame_rate, _X264_OPTIONS)
        stream.codec_context.width, stream.codec_context.height = size
        stream.codec_context.pix_fmt = "yuv420p"
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(image), "rgb24")))
        container.mux(stream.encode())


def encode_gif(
    images: Iterable[Image.Image], size: ImageSize, frame_rate: Fraction, file: BinaryIO
) -> None:
    """Write `images` to `file` as a looping GIF with one palette."""
    with av.open(file, "w", format="gif") as container:
        stream = container.add_stream("gif", frame_rate)
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.width, stream.codec_context.height = size
        stream.codec_context.pix_fmt = "pal8"
        palette_image = None
        for image in images:
            palette_image = palette_image or _make_palette_image(image)
            indices = image.quantize(palette=palette_image, dither=Image.Dither.NONE)
            frame = av.VideoFrame.from_ndarray(
                (np.asarray(indices), _get_argb_palette(palette_image)), "pal8"
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _make_palette_image(first_image: Image.Image) -> Image.Image:
    """Return a palette of the colours of `first_image`, and those that later images can add."""
    sample = first_image.copy()
    for index, color in enumerate(PALETTE_COLORS):
        sample.paste(color, (16 * index, 0, 16 * (index + 1), 16))
    return sample.quantize(_PALETTE_SIZE - 1, Image.Quantize.MAXCOVERAGE)


def _get_argb_palette(palette_image: Image.Image) -> NDArray[np.uint8]:
    """Return the palette as `[256, 4]`. Its transparent entries mark unchanged pixels."""
    colors = np.reshape(palette_image.getpalette() or [], (-1, 3))
    palette = np.zeros((_PALETTE_SIZE, 4), np.uint8)
    palette[: len(colors), 0] = 255
    palette[: len(colors), 1:] = colors
    return palette
