"""A verdict as lines for a terminal."""

from pathlib import Path

import msgspec

from ...core.recording.manifest import RESULTS
from .judgement import MEANINGS, TRACKS_ONLY, Judgement


class _Results(msgspec.Struct):
    quality: Judgement


def saved_judgement(folder: Path) -> Judgement | None:
    """The judgement in the results of one recording's report. None if there are none, or from before there was one."""
    try:
        return msgspec.json.decode((folder / RESULTS).read_bytes(), type=_Results).quality
    except (OSError, msgspec.DecodeError):
        return None


def verdict_lines(folder: Path) -> list[str]:
    """The verdict of the report in this folder, and then each reason with its remedy."""
    judgement = saved_judgement(folder)
    if judgement is None:
        return []
    heading = f"Verdict: {judgement.verdict}. {MEANINGS[judgement.verdict]}"
    if judgement.judged_from == "tracks":
        heading += f" {TRACKS_ONLY}"
    return [heading, *(f"  - {reason.text} {reason.remedy}" for reason in judgement.reasons)]
