"""The one error that users are meant to see."""


class RigtrackError(Exception):
    """A problem that the user can mend. Its message names the cause and the remedy, and is shown with no traceback."""
