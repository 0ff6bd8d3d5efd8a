"""Browser fixtures."""

import re
from functools import partial
from pathlib import Path

import pytest
from browser import open_browser_context


def get_pixel_color(page, x, y):
    """Return the RGB colour of the replay canvas at pitch position (`x`, `y`)."""
    return page.locator("#pitch").evaluate(
        """(canvas, [x, y]) => {
            const pen = new OffscreenCanvas(1, 1).getContext("2d");
            const left = canvas.width * (0.5 + x / 113), top = canvas.height * (0.5 + y / 75);
            pen.drawImage(canvas, Math.floor(left), Math.floor(top), 1, 1, 0, 0, 1, 1);
            return [...pen.getImageData(0, 0, 1, 1).data];
        }""",
        [float(x), float(y)],
    )[:3]


@pytest.fixture(scope="module")
def browser_context():
    with open_browser_context() as context:
        yield context


@pytest.fixture
def open_page(browser_context):
    """A function that opens a page.

    Any console message, page error, dialog or non-navigation request fails the test.
    """
    errors = []

    def check_request(request):
        # WebDriver BiDi reports the handshake of the live view's WebSocket as a request.
        is_live_socket = re.fullmatch(r"\w+://127\.0\.0\.1:\d+/[\w-]+/socket", request.url)
        if not (request.is_navigation_request() or is_live_socket):
            errors.append(request.url)

    def open_checked_page(location, width=1280, suffix="", ready_selector="body[data-ready]"):
        page = browser_context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.pixel = partial(get_pixel_color, page)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda error: errors.append(error))
        page.on("request", check_request)
        page.goto((location.as_uri() if isinstance(location, Path) else location) + suffix)
        page.wait_for_selector(ready_selector)
        return page

    yield open_checked_page
    for page in browser_context.pages:
        page.close()
    assert errors == []
