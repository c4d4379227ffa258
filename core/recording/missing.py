"""What a recording lacks, in the sentences that its report, the commands, exports and studies all repeat."""

from .manifest import Manifest

_EARLY_ENDINGS = {
    "interrupted": "It was stopped early by the user.",
    "error": "It was stopped early by an error.",
    "cut_off": "It was cut off, or is still running.",
}


def missing_from(manifest: Manifest) -> list[str]:
    """A sentence or two for each way in which the recording is less than the whole; none if it is whole.

    The manifest must be that of an opened or a finished recording, since a running one has no counts on the disk.
    """
    sentences = []
    if manifest.ending in _EARLY_ENDINGS:
        sentences.append(_with_cause(_EARLY_ENDINGS[manifest.ending], manifest.error))
    sentences += manifest.losses
    total = manifest.frames_seen + manifest.frames_dropped + manifest.frames_lost
    if manifest.frames_lost:
        sentences.append(
            f"Frames lost from its journal: {_share_of(manifest.frames_lost, total)}. "
            "If it has video, rigtrack track can find the animals in them again."
        )
    if manifest.frames_dropped:
        sentences.append(f"Frames dropped: {_share_of(manifest.frames_dropped, total)}.")
    if manifest.frames_skipped:
        skipped = f"Frames skipped because the model was too slow: {_share_of(manifest.frames_skipped, total)}."
        sentences.append(_with_cause(skipped, manifest.filling_error))
    return sentences


def _with_cause(sentence: str, cause: str | None) -> str:
    return f"{sentence} {cause}" if cause else sentence


def _share_of(count: int, total: int) -> str:
    return f"{count:,} of {total:,} ({100 * count / max(total, count):.3g}%)"
