"""A video, a stack of pictures or a recording, played at its own speed as if it were a camera."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from ...core.config.cameras import FileSettings
from ...core.config.rig import Rig
from ...core.frame import Frame
from ..files.opening import open_file
from ..pacing import Pacer
from ..protocols import Device


class FileCamera:
    def __init__(self, settings: FileSettings) -> None:
        self._source = open_file(settings)
        self.info = self._source.info

    @classmethod
    def open(cls, rig: Rig) -> Self:
        assert isinstance(rig.camera, FileSettings)
        return cls(rig.camera)

    @staticmethod
    def list_devices(producer: Path | None) -> list[Device]:
        return []

    def frames(self) -> Iterator[Frame]:
        pacer = Pacer()
        for frame in self._source.frames():
            if not pacer.is_overdue(frame.time_s):
                pacer.wait_for(frame.time_s)
                yield frame._replace(grabbed_ns=time.perf_counter_ns())

    def close(self) -> None:
        self._source.close()
