"""The log of a command that runs for long."""

import logging
import sys


class _ToStandardError(logging.StreamHandler):
    def emit(self, record: logging.LogRecord) -> None:
        self.stream = sys.stderr  # A progress bar puts its own in place.
        super().emit(record)


def log_to_terminal(level: int = logging.INFO) -> None:
    handler, log = _ToStandardError(), logging.getLogger("rigtrack")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.handlers, log.propagate = [handler], False
    log.setLevel(level)
