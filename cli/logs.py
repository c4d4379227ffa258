"""The log of a command that runs for long."""

import logging
import sys


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        """The stream is looked up each time, since a progress bar puts its own in place."""
        print(self.format(record), file=sys.stderr, flush=True)


def log_to_terminal(level: int = logging.INFO) -> None:
    handler, log = _ToStandardError(), logging.getLogger("rigtrack")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.handlers, log.propagate = [handler], False
    log.setLevel(level)
