"""Telling the decoded pictures that are intact from those that a decoder has built on damage."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import av
from av.video.frame import PictureType

MOST_HELD = 8
"""B-frames wait for the picture after them. Encoders seldom put this many in a row, and each takes memory."""


class Numbered(NamedTuple):
    number: int
    picture: av.VideoFrame
    stamp: int | None
    follows_damage: bool
    """Whether frames just before it could not be decoded."""


def marked_if_intact(pictures: Iterable[Numbered], has_b_frames: bool) -> Iterator[tuple[Numbered, bool]]:
    """Yield each picture with whether it is intact.

    A decoder paints over damage. Every picture up to the next key frame builds on that guess, and so do the B-frames
    that are shown just before it.
    """
    is_spoilt = False
    held: list[Numbered] = []
    for numbered in pictures:
        picture = numbered.picture
        if picture.is_corrupt or numbered.follows_damage:
            is_spoilt = True
        if has_b_frames and picture.pict_type == PictureType.B and len(held) < MOST_HELD:
            held.append(numbered)
            continue
        for earlier in held:
            yield earlier, not is_spoilt
        held.clear()
        if picture.key_frame:
            is_spoilt = picture.is_corrupt
        yield numbered, not is_spoilt
    for earlier in held:
        yield earlier, not is_spoilt
