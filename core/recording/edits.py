"""`edits.jsonl`: later corrections, which are appended and applied on reading. What was recorded never changes."""

import os
from pathlib import Path
from typing import Annotated

import msgspec

from ..errors import RigtrackError
from .manifest import EDITS, Manifest, now_utc


class _Edit(msgspec.Struct, tag_field="kind", tag=str.lower, kw_only=True, forbid_unknown_fields=True):
    made_utc: str = msgspec.field(default_factory=now_utc)


class Flip(_Edit):
    """Exchange a track's head and tail."""

    track: int
    from_s: float | None = None
    to_s: float | None = None

    def describe(self) -> str:
        limits = "".join(
            f" {word} {time_s:g} s" for word, time_s in (("from", self.from_s), ("to", self.to_s)) if time_s is not None
        )
        return f"Head and tail of track {self.track} were exchanged{limits}."


class Scale(_Edit):
    mm_per_px: Annotated[float, msgspec.Meta(gt=0)]

    def describe(self) -> str:
        return f"The scale was set to {self.mm_per_px:g} mm per pixel."


class Metadata(_Edit):
    key: str
    value: str

    def describe(self) -> str:
        return f"{self.key} was set to {self.value}."


class Exclude(_Edit):
    """Leave a track out of the analyses; with no reason, take it in again."""

    track: int
    reason: str | None

    def describe(self) -> str:
        return (
            f"Track {self.track} was excluded: {self.reason}"
            if self.reason
            else f"Track {self.track} was taken in again."
        )


Edit = Flip | Scale | Metadata | Exclude


def read_edits(folder: Path) -> list[Edit]:
    path = folder / EDITS
    try:
        return msgspec.json.Decoder(Edit).decode_lines(path.read_bytes()) if path.exists() else []
    except msgspec.DecodeError as error:
        raise RigtrackError(f"{path} is damaged: {error}. Mend or delete that line, and edit again.") from None


def edited_manifest(manifest: Manifest, edits: list[Edit]) -> Manifest:
    for edit in edits:
        if isinstance(edit, Scale):
            manifest = msgspec.structs.replace(manifest, mm_per_px=edit.mm_per_px)
        elif isinstance(edit, Metadata):
            manifest = msgspec.structs.replace(manifest, metadata=manifest.metadata | {edit.key: edit.value})
    return manifest


def append_edits(folder: Path, edits: list[Edit]) -> None:
    with (folder / EDITS).open("ab") as file:
        file.write(msgspec.json.Encoder().encode_lines(edits))
        file.flush()
        os.fsync(file.fileno())
