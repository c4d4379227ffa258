"""Correcting a recording after the event."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..behaviour.hindsight import turned_round
from ..core.errors import RigtrackError
from ..core.recording.columns import with_columns
from ..core.recording.edits import Edit, Exclude, Flip, append_edits, edited_manifest, read_edits
from ..core.recording.reader import Recording

_OPPOSITES = {"forward": "backward", "backward": "forward"}


def add_edits(recording: Recording, edits: list[Edit]) -> None:
    """Check them all, and then save them."""
    tracks = np.unique(recording.tracks["track"].to_numpy()).tolist()
    for edit in edits:
        if isinstance(edit, Flip | Exclude) and edit.track not in tracks:
            listed = ", ".join(map(str, tracks[:30])) or "none"
            raise RigtrackError(f"{recording.folder} has no track {edit.track}. Its tracks are: {listed}.")
        if (
            isinstance(edit, Flip)
            and recording.manifest.skeleton
            and recording.manifest.rig["tracking"]["animal"] != "worm"
        ):
            raise RigtrackError("Keypoints have names, so their order cannot be flipped. Correct the model instead.")
        if isinstance(edit, Flip) and not _rows_of(recording.tracks, edit).any():
            raise RigtrackError(f"Track {edit.track} has no frame in that time. See the report for when it was seen.")
    append_edits(Path(recording.folder), edits)


def edited(recording: Recording) -> Recording:
    """The recording with its saved edits applied."""
    tracks, excluded = recording.tracks, {}
    is_flipped, edits = np.zeros(len(tracks), bool), read_edits(recording.folder)
    for edit in edits:
        match edit:
            case Flip():
                is_flipped ^= _rows_of(tracks, edit)
            case Exclude():
                excluded[edit.track] = edit.reason
    if is_flipped.any():
        states = zip(tracks["state"].to_pylist(), is_flipped.tolist(), strict=True)
        swapped = pa.array([_OPPOSITES.get(state, state) if flip else state for state, flip in states], pa.string())
        tracks = with_columns(turned_round(tracks, is_flipped), state=swapped)
        if not tracks["head_confidence"].null_count:  # The user has looked.
            tracks = with_columns(tracks, head_confidence=np.maximum(tracks["head_confidence"].to_numpy(), is_flipped))
    excluded = {track: reason for track, reason in excluded.items() if reason}
    return replace(
        recording, manifest=edited_manifest(recording.manifest, edits), tracks=tracks, edits=edits, excluded=excluded
    )


def _rows_of(tracks: pa.Table, flip: Flip) -> np.ndarray:
    time_s = tracks["time_s"].to_numpy()
    is_within = (time_s >= (flip.from_s or 0)) & (time_s <= (np.inf if flip.to_s is None else flip.to_s))
    return is_within & (tracks["track"].to_numpy() == flip.track)
