"""Tracking afterwards, from the video, the frames that a model was too slow for."""

from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa

from ...core.config.loading import load_rig
from ...core.errors import RigtrackError
from ...core.recording.columns import to_arrow, with_columns
from ...core.recording.journal import tracks_batch
from ...core.recording.reader import Recording
from ...core.tracks import ANIMAL, Flag
from ...core.video.reader import StoredVideo


def filled(recording: Recording) -> Recording:
    """The recording as it was streamed, with those frames added. If that cannot be done, its manifest says why."""
    status, video = (recording.frames[name].to_numpy() for name in ("status", "video"))
    if not (is_wanted := (status == "skipped") & (video != "none")).any():
        return recording
    try:
        numbers, rows = _track(recording, np.flatnonzero(status == "tracked"), is_wanted)
    except RigtrackError as error:
        return replace(recording, manifest=msgspec.structs.replace(recording.manifest, filling_error=str(error)))
    tracks = pa.concat_tables([recording.tracks, pa.Table.from_batches(rows, recording.tracks.schema)])
    status[numbers] = "filled"
    counts = {"frames_filled": len(numbers), "frames_skipped": recording.manifest.frames_skipped - len(numbers)}
    return replace(
        recording,
        manifest=msgspec.structs.replace(recording.manifest, **counts),
        tracks=tracks.take(to_arrow(np.argsort(tracks["frame"].to_numpy(), kind="stable"))).combine_chunks(),
        frames=with_columns(recording.frames, status=pa.array(status, pa.string())),
    )


def _track(recording: Recording, tracked: np.ndarray, is_wanted: np.ndarray) -> tuple[list[int], list[pa.RecordBatch]]:
    """Each animal is sought between where it last was and where it was next seen live, and so keeps its identity."""
    from ...online.keypoints.tracker import KeypointTracker

    learnt = recording.last_details("start", "appearance")
    learnt, image_format = learnt.get("appearance", learnt), recording.manifest.camera.format
    rig = load_rig(None, recording.manifest.rig, tracking={"model_zoom": learnt["model_zoom"]})
    tracker = KeypointTracker(image_format, rig.tracking, rig.arenas)
    if tracker.appearance["sha256"] != learnt["sha256"]:
        raise RigtrackError("The model has been replaced since. Track the recording again with rigtrack track.")
    animals = np.empty(len(recording.tracks), ANIMAL)
    for name in ANIMAL.names or ():
        animals[name] = recording.tracks[name].to_numpy()
    first = np.searchsorted(recording.tracks["frame"].to_numpy(), np.arange(len(is_wanted) + 1))
    times_s, numbers, rows, observations = recording.frames["time_s"].to_numpy(), [], [], []
    gap, known, known_s = -1, animals[:0], np.empty(0)
    for number, image in StoredVideo(recording.folder, image_format).readable_images(int(is_wanted.argmax())):
        if not (number < len(is_wanted) and is_wanted[number] and len(tracked)):
            continue
        place = int(np.searchsorted(tracked, number))
        before, after = tracked[max(place - 1, 0)], tracked[min(place, len(tracked) - 1)]
        if place != gap:
            gap, known = place, animals[first[before] : first[before + 1]].copy()
            known["flags"] &= ~(Flag.JUMPED | Flag.DISTURBED).value
            known_s = np.full(len(known), times_s[before])
        later = animals[first[after] : first[after + 1]] if after > before else animals[:0]
        observation = tracker.refind(image, *_expected(known, known_s, later, times_s[after], times_s[number]))
        is_found = np.isin(known["track"], observation.animals["track"])
        known[is_found], known_s[is_found] = observation.animals, times_s[number]
        numbers.append(number)
        observations.append(observation)
        if len(observations) == 1000:
            rows.append(tracks_batch(np.array(numbers[-1000:]), times_s[numbers[-1000:]], observations))
            observations = []
    last = np.array(numbers[len(numbers) - len(observations) :], np.int64)
    return numbers, [*rows, tracks_batch(last, times_s[last], observations)]


def _expected(
    known: np.ndarray, known_s: np.ndarray, later: np.ndarray, later_s: float, time_s: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where the animals should be at `time_s`, and how far off that may be."""
    expected, reach_px = known.copy(), np.zeros(len(known))
    later = later[later["flags"] & Flag.JUMPED == 0]
    _, own, other = np.intersect1d(known["track"], later["track"], return_indices=True)
    share = (time_s - known_s[own]) / (later_s - known_s[own])
    steps_px = [later[axis][other] - known[axis][own] for axis in ("x_px", "y_px")]
    for axis, step_px in zip(("x_px", "y_px"), steps_px, strict=True):
        expected[axis][own] += share * step_px
    reach_px[own] = share * np.hypot(*steps_px)
    return expected, reach_px
