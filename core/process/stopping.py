"""Ending a recording cleanly on Ctrl-C, on SIGTERM, or when its terminal is closed."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


@contextmanager
def stop_signals() -> Iterator[threading.Event]:
    """An event that these signals set instead of ending the program. Only the main thread receives signals."""
    stop = threading.Event()
    numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    # Under nohup, a closed terminal must stop nothing.
    numbers = [one for one in numbers if one.name != "SIGHUP" or signal.getsignal(one) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
