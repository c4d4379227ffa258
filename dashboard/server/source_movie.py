"""Finding the pictures that a recording was tracked from, in a video file of any common kind."""

import math
from collections.abc import Iterator
from itertools import chain, dropwhile
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.error import FFmpegError

from ...core.errors import RigtrackError
from ...core.image import Image
from ...core.recording.reader import Recording
from ...core.video.decoding import Decoded, Decoder, has_invented_times, to_image
from ...core.video.movie import KEY_INTERVAL
from ...core.video.presentation import Presentation
from ...core.video.video_stamps import VideoStamps

_FORMATS = "matroska,mov,avi,asf,flv,mpegts,mpeg,mxf,nut,ogg,dv,cine,gif,yuv4mpegpipe,h264,hevc,mjpeg,m4v,mpegvideo"
"""The formats that hold their own pictures. A playlist could name a file outside the dashboard's folder."""
_SEEKABLE = "matroska", "mov", "avi", "asf", "flv", "mpegts", "mxf", "nut", "cine"
"""In other formats FFmpeg guesses some stamps, and guesses otherwise after a seek."""
_LEAD_FRAMES = 17
"""A decoder can hold back 16 pictures, and an AVI's last ones have their stamps only from those before them."""
_SEEK_BACK_S = 0, 2, 30
"""Some formats seek to after the key frame that is needed. The last resort is the file's start."""


class SourceMovie:
    """The video file that a recording was tracked from. Its frames have the recording's `camera_frame` numbers."""

    def __init__(self, path: Path, recording: Recording) -> None:
        self._path = path
        self._presentation = Presentation.of_features(recording.manifest.camera.features)
        seen = recording.frames.select(["camera_frame", "camera_time_s"]).drop_null()
        self._numbers = seen["camera_frame"].to_numpy()
        with self._open() as container:
            self._stamps = self._stamps_of_frames(container, recording, seen["camera_time_s"].to_numpy())
            format_name, _, _ = container.format.name.partition(",")
        self._can_seek = self._stamps is not None and format_name in _SEEKABLE
        self.reach_frames = 2 * KEY_INTERVAL if self._can_seek else math.inf

    def images(self, start: int) -> Iterator[tuple[int, Image]]:
        pictures = self._counted() if self._stamps is None else self._found_by_stamp(self._stamps, start)
        for number, picture in pictures:
            if number >= start:
                yield number, self._presentation.apply(to_image(picture))

    def _open(self) -> InputContainer:
        options = {"protocol_whitelist": "file", "format_whitelist": _FORMATS}
        try:
            container = av.open(f"file:{self._path}", options=options, metadata_errors="ignore")
        except FFmpegError:
            raise RigtrackError(f"The dashboard cannot play {self._path.name}.") from None
        if not container.streams.video:
            container.close()
            raise RigtrackError(f"{self._path.name} holds no video.")
        return container

    def _stamps_of_frames(
        self, container: InputContainer, recording: Recording, times_s: np.ndarray
    ) -> np.ndarray | None:
        """The file's timestamp for each frame that was seen, or None if its pictures can only be counted."""
        manifest = recording.manifest
        first = next(Decoder(container).pictures(), None)
        if first is None or first.pts is None or has_invented_times(container):
            return None
        if container.format.name == "cine":  # Its stamps are the pictures' places in the file.
            return np.arange(len(self._numbers)) if manifest.made_from else self._numbers
        first_stamp = next(one.stamp for one in self._decoded_from_start() if one.stamp is not None)
        if manifest.clock == "file":
            return first_stamp + np.round(times_s / float(first.time_base or 1)).astype(np.int64)
        # Up to 0.2.0 pictures were counted, and interlaced video can have a stamp for each field.
        if not Presentation.is_in(manifest.camera.features) or first.interlaced_frame:
            return None
        stamps = VideoStamps(self._path, least_interval=0)
        # An AVI's pictures can come out with later stamps than their packets have.
        spare_frames = max(stamps.frame_count - 1 - int(self._numbers[-1]), 0)
        unread = min(stamps.frames_before(first_stamp), spare_frames)
        delay = first_stamp - stamps.stamp_of_frame(unread)
        return np.array([stamps.stamp_of_frame(unread + number) + delay for number in self._numbers.tolist()])

    def _decoded_from_start(self) -> Iterator[Decoded]:
        with self._open() as container:
            yield from Decoder(container).stamped_pictures()

    def _counted(self) -> Iterator[tuple[int, av.VideoFrame]]:
        for number, (picture, _) in enumerate(self._decoded_from_start()):
            if picture is not None:
                yield number, picture

    def _found_by_stamp(self, stamps: np.ndarray, start: int) -> Iterator[tuple[int, av.VideoFrame]]:
        first = int(np.searchsorted(self._numbers, start)) - _LEAD_FRAMES
        is_sought = self._can_seek and first > 0
        decoded = self._decoded_from(int(stamps[first])) if is_sought else self._decoded_from_start()
        for picture, stamp in decoded:
            if picture is not None and stamp is not None:
                place = int(np.searchsorted(stamps, stamp))
                if place < len(stamps) and stamps[place] == stamp:
                    yield int(self._numbers[place]), picture

    def _decoded_from(self, stamp: int) -> Iterator[Decoded]:
        """The file's pictures, from a key frame that is no later than `stamp`."""
        for back_s in _SEEK_BACK_S:
            with self._open() as container:
                stream = container.streams.video[0]
                # Only the first picture names its encoder, and what an old x264 wrote decodes wrongly without that.
                next(Decoder(container).pictures(), None)
                try:
                    container.seek(stamp - round(back_s / float(stream.time_base or 1)), stream=stream)
                except FFmpegError:
                    break
                decoded = dropwhile(_is_no_key_frame, Decoder(container).stamped_pictures())
                first = next(decoded, None)
                if first is not None and first.stamp is not None and first.stamp <= stamp:
                    yield from chain([first], decoded)
                    return
        yield from self._decoded_from_start()


def _is_no_key_frame(decoded: Decoded) -> bool:
    return decoded.picture is None or not decoded.picture.key_frame
