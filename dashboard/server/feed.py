"""What a rig has lately said, kept current by one thread for all viewers."""

import math
import threading
import time
from contextlib import suppress

from ...core.client import Subscriber
from ...core.controller import Controller, Reply
from ...core.errors import RigtrackError
from ...core.net.addresses import Address
from ...core.net.commands import CHUNK_BYTES, Command, Describe, Description, GetMarks, ReadReport
from ...core.wire import Inspection, Notice, Preview, Status
from .live_picture import MALFORMED_MESSAGE_ERRORS, LivePicture, Trails, draw_picture, picture_id_of

UNREACHABLE_S = 3.0
"""A rig that has been silent for this long counts as unreachable."""
STALE_S = 1.5
STALE_FRAMES = 2
"""A picture is stale once it is older than `STALE_S` plus this many frame intervals."""
LEAST_FPS = 1e-3
RECEIVE_TIMEOUT_S = 0.2
INSPECTION_LINGER_S = 3.0
"""A rig is asked for its mask only until this long after someone last looked at it."""
ACTION_TIMEOUT_S = 70.0
"""Changing a setting can take two openings of the camera, or the loading of a model."""
QUESTION_TIMEOUT_S = 7.0
"""A daemon that is busy says so after 5 s."""
CATCH_UP_S = 1.0
CATCH_UP_POLL_S = 0.02
MOST_REPORT_BYTES = 200_000_000

_Heard = Preview | Status | Inspection


class Feed:
    """The latest status, preview and inspection of the rig at one stream's address, and a way to ask that rig."""

    def __init__(self, address: str, key: str | None) -> None:
        self.address = address
        self.key = key
        self.problem: str | None = None
        """Why the rig cannot be heard, if that is known."""
        self._inspected_s = -math.inf
        self._lock = threading.Lock()
        self.forget()
        threading.Thread(target=self._listen, name="feed", daemon=True).start()

    def forget(self) -> None:
        """Drop all that was heard, since it is not true of the daemon that comes next."""
        with self._lock:
            self.status: Status | None = None
            self.preview: Preview | None = None
            self.inspection: Inspection | None = None
            self.heard_s = -math.inf
            self._previewed_s = -math.inf
            self._trails = Trails()
            self._drawn: dict[bool, LivePicture] = {}
            """The latest picture that was drawn with the mask, and the latest without."""
            self._marks: dict[tuple[str | None, int], list[Notice]] = {}
            """Holds the latest answer, by the recording's id and its number of marks."""

    @property
    def is_reachable(self) -> bool:
        return time.monotonic() - self.heard_s < UNREACHABLE_S

    @property
    def control_address(self) -> str:
        """Where the rig takes commands. Until a status has named that port, this is the stream's address."""
        address = Address.parse(self.address)
        status = self.status
        if status is not None and status.control_port:
            address = Address(address.host, status.control_port)
        return str(address)

    def ask(self, command: Command, kind: type[Reply]) -> Reply:
        """Send the rig a command, and return its answer."""
        timeout_s = ACTION_TIMEOUT_S if command.needs_control else QUESTION_TIMEOUT_S
        with Controller(self.control_address, self.key, timeout_s) as rig:
            return rig.ask(command, kind)

    def describe(self) -> Description:
        return self.ask(Describe(), Description)

    def catch_up(self, answer: Status) -> None:
        """Wait until `status` is as new as this answer to a command, so that the page shows what the command did."""
        deadline_s = time.monotonic() + CATCH_UP_S
        while time.monotonic() < deadline_s:
            status = self.status
            if status is None or status.seq >= answer.seq:
                return
            time.sleep(CATCH_UP_POLL_S)

    def marks(self) -> list[Notice]:
        """The latest marks of the recording that runs, or of the last. The rig is asked only when there are more."""
        status = self.status
        if status is None:
            return []
        version = status.recording_id, status.marks
        if version not in self._marks:
            with suppress(RigtrackError):
                self._marks = {version: self.ask(GetMarks(), list[Notice])}
        return self._marks.get(version, [])

    def report(self, recording_id: str) -> bytes:
        """The page of the report of the rig's last recording, which must have this id."""
        page = bytearray()
        while len(page) < MOST_REPORT_BYTES:
            chunk = self.ask(ReadReport(recording_id, len(page)), bytes)
            page += chunk
            if len(chunk) < CHUNK_BYTES:
                return bytes(page)
        raise RigtrackError(f"The report is over {MOST_REPORT_BYTES // 1_000_000} MB. Open it at the rig.")

    def why_stale(self) -> str | None:
        """A sentence on why the latest picture does not show the present, or None if it does."""
        status = self.status
        if status is None or self.preview is None:
            return "No picture yet"
        if not self.is_reachable:
            return "The rig does not answer. This picture is old."
        fresh_for_s = STALE_S
        if status.fps:
            fresh_for_s += STALE_FRAMES / max(status.fps, LEAST_FPS)
        if time.monotonic() - self._previewed_s > fresh_for_s:
            return "No new frames. This picture is old."
        return None

    def picture_id(self, with_mask: bool) -> str | None:
        """The id of the latest picture, if there is one. Asking for the mask's makes the rig send its masks."""
        preview = self.preview
        if with_mask:
            self._inspected_s = time.monotonic()
            inspection = self.inspection
            preview = inspection.preview if inspection else None
        return picture_id_of(preview) if preview else None

    def picture(self, with_mask: bool) -> LivePicture | None:
        """The latest picture with its overlay, if there is one. Each is drawn once for all viewers."""
        with self._lock:
            inspection = self.inspection if with_mask else None
            preview = inspection.preview if inspection else self.preview
            if preview is None:
                return None
            picture = self._drawn.get(with_mask)
            if picture is None or picture.id != picture_id_of(preview):
                picture = draw_picture(preview, self._trails, inspection)
            if picture is not None:
                self._drawn[with_mask] = picture
            return picture

    def _listen(self) -> None:
        """Subscribe to the rig for as long as the dashboard runs. A key that cannot be read is tried again."""
        while True:
            try:
                with Subscriber[_Heard](self.address, [Preview, Status], self.key) as subscriber:
                    while True:
                        is_inspected = time.monotonic() - self._inspected_s < INSPECTION_LINGER_S
                        subscriber.want(Inspection, is_inspected)
                        self._receive(subscriber)
            except RigtrackError as error:
                self.problem = str(error)
                time.sleep(UNREACHABLE_S)

    def _receive(self, subscriber: Subscriber[_Heard]) -> None:
        """Wait briefly for one message, and keep it as the latest of its kind."""
        try:
            message = subscriber.receive(RECEIVE_TIMEOUT_S)
        except RigtrackError as error:
            self.problem = str(error)
            return
        if message is None:
            return
        if isinstance(message, Status) and self._is_from_another_daemon(message):
            self.forget()
        self.heard_s = time.monotonic()
        self.problem = None
        if isinstance(message, Status):
            self.status = message
        elif isinstance(message, Inspection):
            self.inspection = message
        else:
            self._keep_preview(message)

    def _is_from_another_daemon(self, status: Status) -> bool:
        last = self.status
        if last is None:
            return False
        return status.rig != last.rig or status.seq < last.seq

    def _keep_preview(self, preview: Preview) -> None:
        with self._lock, suppress(*MALFORMED_MESSAGE_ERRORS):
            self._trails.add(preview.tracks)
            self.preview = preview
            self._previewed_s = time.monotonic()
