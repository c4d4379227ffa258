"""Correcting a recording after the event."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa

from ..behaviour.hindsight import turned_round
from ..core.errors import RigtrackError
from ..core.recording.columns import with_columns
from ..core.recording.edits import (
    Edit,
    Exclude,
    Flip,
    Metadata,
    RemoveMetadata,
    Scale,
    changing_edits,
    edited_manifest,
    excluded_tracks,
    is_same_edit,
    read_edits,
)
from ..core.recording.manifest import Manifest, read_manifest
from ..core.recording.reader import Recording
from ..core.tracks import Flag
from .metadata import key_of
from .verdict.lines import saved_judgement

MOST_TRACKS_LISTED = 30
_OPPOSITES = {"forward": "backward", "backward": "forward"}


class EditConflictError(RigtrackError):
    """Someone else has changed the same thing since the user last saw it."""


def add_edits(recording: Recording, edits: Sequence[Edit], edits_seen: int | None = None) -> list[Edit]:
    """Check the edits, save all of them or none, and return those that were saved. Programs take turns at this.

    An edit that would change nothing is not saved. `edits_seen` is the number of edits that the recording had when the
    user looked at it. With it, a repeat of a later edit is not saved either, and one at odds with a later edit raises
    `EditConflictError`.
    """
    for edit in edits:
        _check(edit, recording)
    stored = read_manifest(recording.folder)
    if stored.identity != recording.manifest.identity:
        raise RigtrackError(f"Another recording has taken the place of {recording.folder}. Open it afresh.")
    with changing_edits(recording.folder) as saved:
        manifest = edited_manifest(stored, saved)
        edits = _with_known_keys(edits, manifest)
        _check_distinct(edits)
        if edits_seen is not None:
            edits = [edit for edit in edits if not _is_repeat(edit, unseen=saved[edits_seen:])]
        _check_keys(edits, manifest)
        now = replace(recording, manifest=manifest, edits=saved, excluded=excluded_tracks(saved))
        changes = [edit for edit in edits if _changes_something(edit, now)]
        saved.extend(changes)
    return changes


def can_be_flipped(manifest: Manifest) -> bool:
    """Whether head and tail can be exchanged. Keypoints have names, so they cannot, unless they form a centerline."""
    return manifest.skeleton is None or manifest.recorded_rig.animal.has_centerline


def can_be_included(recording: Recording, track: int) -> bool:
    """Whether the track is excluded, or else never moved or changed and has not been declared an animal."""
    if track in recording.excluded:
        return True
    if any(isinstance(edit, Exclude) and edit.track == track for edit in recording.edits):
        return False
    judgement = saved_judgement(recording.folder)
    if judgement and any(reason.kind == "never_changes" and track in reason.tracks for reason in judgement.reasons):
        return True
    flags = recording.tracks["flags"].to_numpy()[recording.tracks["track"].to_numpy() == track]
    return bool(np.all(flags & Flag.UNCONFIRMED))


def edited(recording: Recording) -> Recording:
    """The recording with its saved edits applied."""
    edits = read_edits(recording.folder)
    return replace(
        recording,
        manifest=edited_manifest(recording.manifest, edits),
        tracks=_flipped(recording.tracks, [edit for edit in edits if isinstance(edit, Flip)]),
        edits=edits,
        excluded=excluded_tracks(edits),
    )


def _flipped(tracks: pa.Table, flips: list[Flip]) -> pa.Table:
    """The tracks with head and tail exchanged in the rows that an odd number of flips cover."""
    is_flipped = np.zeros(len(tracks), bool)
    for flip in flips:
        is_flipped ^= _rows_of(tracks, flip)
    if not is_flipped.any():
        return tracks
    states = zip(tracks["state"].to_pylist(), is_flipped.tolist(), strict=True)
    swapped = pa.array([_OPPOSITES.get(state, state) if flip else state for state, flip in states], pa.string())
    tracks = with_columns(turned_round(tracks, is_flipped), state=swapped)
    if tracks["head_confidence"].null_count:
        return tracks
    # Where the user has looked, the head is certain.
    return with_columns(tracks, head_confidence=np.where(is_flipped, 1, tracks["head_confidence"].to_numpy()))


def _rows_of(tracks: pa.Table, flip: Flip) -> np.ndarray:
    time_s = tracks["time_s"].to_numpy()
    from_s = flip.from_s or 0
    to_s = np.inf if flip.to_s is None else flip.to_s
    return (time_s >= from_s) & (time_s <= to_s) & (tracks["track"].to_numpy() == flip.track)


def _check(edit: Edit, recording: Recording) -> None:
    """Refuse an edit that cannot apply to this recording, whatever its other edits are."""
    if isinstance(edit, Scale) and not 0 < edit.mm_per_px < math.inf:
        raise RigtrackError("A scale is a number above 0. Give the millimetres that one pixel spans.")
    if isinstance(edit, Flip | Exclude):
        tracks = np.unique(recording.tracks["track"].to_numpy()).tolist()
        if edit.track not in tracks:
            listed = ", ".join(map(str, tracks[:MOST_TRACKS_LISTED])) or "none"
            raise RigtrackError(f"{recording.folder} has no track {edit.track}. Its tracks are: {listed}.")
    if isinstance(edit, Flip):
        if not can_be_flipped(recording.manifest):
            raise RigtrackError("Keypoints have names, so their order cannot be flipped. Correct the model instead.")
        if not _rows_of(recording.tracks, edit).any():
            raise RigtrackError(f"Track {edit.track} has no frame in that time. See the report for when it was seen.")


def _with_known_keys(edits: Sequence[Edit], manifest: Manifest) -> list[Edit]:
    """Give each key the recording's own capitals, so that Strain corrects strain, unless strain is being removed."""

    def respelt(edit: Metadata | RemoveMetadata, keys: list[str]) -> Edit:
        if edit.key in keys:
            return edit
        known = next((key for key in keys if key.casefold() == edit.key.casefold()), edit.key)
        return msgspec.structs.replace(edit, key=known)

    edits = [respelt(edit, list(manifest.metadata)) if isinstance(edit, RemoveMetadata) else edit for edit in edits]
    removed = {edit.key for edit in edits if isinstance(edit, RemoveMetadata)}
    kept = [key for key in manifest.metadata if key not in removed]
    return [respelt(edit, kept) if isinstance(edit, Metadata) else edit for edit in edits]


def _check_distinct(edits: Sequence[Edit]) -> None:
    for subject, count in Counter(edit.subject for edit in edits if not isinstance(edit, Flip)).items():
        if count > 1:
            raise RigtrackError(f"That would change {subject} twice. Give it once.")


def _is_repeat(edit: Edit, unseen: Sequence[Edit]) -> bool:
    """Whether someone else has made the same edit meanwhile. Raises `EditConflictError` if they made another."""
    rivals = [other for other in unseen if other.subject == edit.subject]
    if not rivals:
        return False
    # Flips add up, whereas of other edits only the last counts.
    if is_same_edit(rivals[-1], edit) and (len(rivals) == 1 or not isinstance(edit, Flip)):
        return True
    raise EditConflictError(
        f"Someone else has corrected {edit.subject} meanwhile. {rivals[-1].describe()}\n"
        "Nothing of yours was saved. If it is still right, do it again."
    )


def _check_keys(edits: Sequence[Edit], manifest: Manifest) -> None:
    """Refuse to remove a key that is not there, or to add one that a study could not tell from another."""
    keys = list(edited_manifest(manifest, edits).metadata)
    for edit in edits:
        if isinstance(edit, RemoveMetadata) and edit.key not in manifest.metadata:
            listed = ", ".join(manifest.metadata) or "none"
            raise RigtrackError(f"The recording has no key {edit.key}. Its keys are: {listed}.")
        if isinstance(edit, Metadata) and edit.key not in manifest.metadata:
            twins = [key for key in keys if key != edit.key and key_of(key) == key_of(edit.key)]
            if twins:
                raise RigtrackError(
                    f"A study would take {edit.key} and {twins[0]} for one key. Keep one of them, or name them apart."
                )


def _changes_something(edit: Edit, recording: Recording) -> bool:
    match edit:
        case Scale():
            return edit.mm_per_px != recording.manifest.mm_per_px
        case Metadata():
            return edit.value != recording.manifest.metadata.get(edit.key)
        case Exclude(reason=None):
            return can_be_included(recording, edit.track)
        case Exclude():
            return edit.reason != recording.excluded.get(edit.track)
    return True
