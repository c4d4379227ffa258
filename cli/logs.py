"""The log of a command that runs for long."""

import logging
import sys


class _ToStandardError(logging.StreamHandler):
    """Looks standard error up for each line, because a progress bar replaces it while it is shown."""

    def emit(self, record: logging.LogRecord) -> None:
        self.stream = sys.stderr
        super().emit(record)


def log_to_terminal(level: int = logging.INFO) -> None:
    """Send rigtrack's log to standard error, with the time before each line."""
    handler = _ToStandardError()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log = logging.getLogger("rigtrack")
    log.handlers = [handler]
    log.propagate = False
    log.setLevel(level)
