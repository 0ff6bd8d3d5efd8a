"""A periodic callback that interrupts the main thread, and may therefore raise in it."""

import _thread
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from agent2d_py.jit.host import IS_LINUX


@contextmanager
def run_interval_timer(interval_seconds: float, callback: Callable[[], object]) -> Iterator[None]:
    """Call `callback` as a signal handler every `interval_seconds` during the block.

    Linux uses SIGALRM, because a thread is unsafe in a process that forks. Elsewhere a thread
    simulates SIGABRT, which every system defines and which this package does not otherwise use.
    A tick is skipped while an earlier call is still running, as on a slow disk.
    """
    signal_number = signal.SIGALRM if IS_LINUX else signal.SIGABRT
    stop_event = threading.Event()
    is_running = False

    def handle_signal(*_: object) -> None:
        nonlocal is_running
        if is_running:
            return
        try:
            is_running = True
            callback()
        finally:
            is_running = False

    def simulate_signals() -> None:
        while not stop_event.wait(interval_seconds):
            _thread.interrupt_main(signal_number)

    with ExitStack() as stack:
        previous_handler = signal.signal(signal_number, handle_signal)
        stack.callback(signal.signal, signal_number, previous_handler)
        if IS_LINUX:
            stack.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, interval_seconds, interval_seconds)
        else:
            thread = threading.Thread(target=simulate_signals, daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(stop_event.set)
        yield
