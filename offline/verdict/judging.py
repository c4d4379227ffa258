"""Giving a recording its verdict."""

import numpy as np

from ...core.recording.reader import Recording
from ..motion.still_animals import candidates_of, doubts_about
from .judgement import Judgement, Reason

LEAST_SHARE_FOUND = {"check": 0.95, "unreliable": 0.5}


def judge(recording: Recording) -> Judgement:
    """Judge a recording that was opened with its edits. Its positions must still be those in the picture."""
    left_out = [*doubts_about(candidates_of(recording)), *recording.excluded]
    arena = recording.tracks["arena"].to_numpy()[~np.isin(recording.tracks["track"].to_numpy(), left_out)]
    if not len(arena):
        text = "No animal was found."
        reason = Reason(kind="nothing_found", verdict="unreliable", text=text, remedy="Point at one with --example.")
        return Judgement.of([reason], "tracks")
    frames = recording.manifest.frames_seen - recording.manifest.frames_skipped
    reasons = []
    for number, count in enumerate(recording.manifest.recorded_rig.counts):
        share = np.count_nonzero(arena == number) / (count * frames) if count else 1.0
        if share < LEAST_SHARE_FOUND["check"]:
            reason = Reason(
                kind="animals_missing",
                verdict="unreliable" if share < LEAST_SHARE_FOUND["unreliable"] else "check",
                text=f"Only {share:.0%} of the positions that the count calls for were found.",
                remedy="Check the count, or point at a missed animal with --example.",
                arenas=[number],
            )
            reasons.append(reason)
    return Judgement.of(reasons, "tracks")
