"""The periodic callback of a training run's clock."""

import signal

from agent2d_py.parallel.interval_timer import run_interval_timer


def test_tick_during_callback_is_skipped():
    calls = []

    def raise_nested_tick():
        calls.append("start")
        if len(calls) == 1:
            signal.raise_signal(signal.SIGALRM)
        calls.append("end")

    with run_interval_timer(3600, raise_nested_tick):
        signal.raise_signal(signal.SIGALRM)
        signal.raise_signal(signal.SIGALRM)
    assert calls == ["start", "end"] * 2
