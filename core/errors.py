"""The one error that users are meant to see."""


class RigtrackError(Exception):
    """A problem that the user can mend. Its message names the cause and the remedy, and is shown with no traceback."""

    @classmethod
    def of(cls, error: OSError) -> "RigtrackError":
        place = f" {error.filename}" if error.filename else " a file"
        return cls(f"Cannot use{place}: {error.strerror or error}. Check its path and permissions, and disk space.")
