"""Ending a command at once, with an error, on Ctrl-C, on SIGTERM, or when its terminal is closed."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..core.errors import RigtrackError
from ..core.process.stopping import raising_interrupts


class Interrupted(KeyboardInterrupt):
    """Its message says what became of the work. Unlike an error, it is not taken for one job's failure in a batch."""


@contextmanager
def interruptible(outcome: str) -> Iterator[None]:
    """Have every stop signal raise in the main thread, so that what is half done is tidied away, and then fail.

    The error says the `outcome`, unless an `Interrupted` from within says another.
    """
    try:
        with raising_interrupts():
            yield
    except KeyboardInterrupt as interrupt:
        raise RigtrackError(f"It was interrupted. {str(interrupt) or outcome}") from None
