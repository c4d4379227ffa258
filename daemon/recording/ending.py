"""How a recording ends, and what the user is told if it ends badly. Live and file tracking share this."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from ...core.errors import RigtrackError
from ...core.recording.manifest import Ending


class RecordingEnd(NamedTuple):
    """Why a recording has no more frames."""

    ending: Ending
    error: str | None = None

    @classmethod
    def caused_by(cls, raised: BaseException) -> Self:
        if isinstance(raised, RigtrackError):
            return cls("error", str(raised))
        return cls("error", f"A fault: {raised!r}")


OUT_OF_FRAMES = RecordingEnd("end_of_file")
INTERRUPTED = RecordingEnd("interrupted")
"""By a signal, or by a stop before the duration was up."""
STOPPED = RecordingEnd("stopped")
DURATION_UP = RecordingEnd("duration")


def ended_early(cause: str, report: Path, losses: Sequence[str] = ()) -> RigtrackError:
    """The error for a recording that ended before its time, and has a report of what came before."""
    lines = [cause]
    lines += [f"Incomplete: {sentence}" for sentence in losses]
    lines.append(f"Everything up to then is saved, with its report: {report}")
    return RigtrackError("\n".join(lines))
