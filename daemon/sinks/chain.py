"""Running all the sinks of a table in their order, so that a fault in an added one costs no recording."""

import logging
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from typing import Self

from ...core.table import Table
from ..alerts import Alerts
from ..recording.active_recording import ActiveRecording
from .sink import OpenSink, Sink, SinkContext, TrackedFrame

MAX_FAULT_CHARACTERS = 300


class SinkChain(Sink):
    """Opens every sink of a table, and passes each call on to all of them. Leaving its `with` block closes them."""

    def __init__(self, table: Table[OpenSink], context: SinkContext) -> None:
        self._sinks: list[Sink] = []
        with ExitStack() as closing:
            for name in table:
                sink = table[name](context)
                if not sink.is_essential:
                    sink = _GuardedSink(name, sink, context.alerts)
                closing.callback(sink.close)
                self._sinks.append(sink)
            self._closing = closing.pop_all()

    @property
    def is_ready(self) -> bool:
        return all(sink.is_ready for sink in self._sinks)

    def add(self, tracked: TrackedFrame) -> None:
        for sink in self._sinks:
            sink.add(tracked)

    def start_recording(self, recording: ActiveRecording) -> None:
        for sink in self._sinks:
            sink.start_recording(recording)

    def end_recording(self, recording: ActiveRecording) -> None:
        for sink in self._sinks:
            sink.end_recording(recording)

    def poll(self) -> None:
        for sink in self._sinks:
            sink.poll()

    def close(self) -> None:
        self._closing.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _GuardedSink(Sink):
    """Turns a sink's faults into an alert, which holds until the next recording starts.

    The sink is still called after a fault, since it may recover, or have something to switch off at the end.
    """

    def __init__(self, name: str, sink: Sink, alerts: Alerts) -> None:
        self._name = name
        self._sink = sink
        self._alerts = alerts
        self._alert_kind = f"sink_{name}"

    @property
    def is_ready(self) -> bool:
        try:
            return self._sink.is_ready
        except Exception as error:
            self._raise_alert(error)
            return True

    def add(self, tracked: TrackedFrame) -> None:
        self._guard(lambda: self._sink.add(tracked))

    def start_recording(self, recording: ActiveRecording) -> None:
        self._alerts.clear(self._alert_kind)
        self._guard(lambda: self._sink.start_recording(recording))

    def end_recording(self, recording: ActiveRecording) -> None:
        self._guard(lambda: self._sink.end_recording(recording))

    def poll(self) -> None:
        self._guard(lambda: self._sink.poll())

    def close(self) -> None:
        self._guard(lambda: self._sink.close())

    def _guard(self, call: Callable[[], None]) -> None:
        try:
            call()
        except Exception as error:
            self._raise_alert(error)

    def _raise_alert(self, error: Exception) -> None:
        if self._alerts.holds(self._alert_kind):
            return
        fault = ascii(error)[:MAX_FAULT_CHARACTERS]
        text = f"The sink {self._name} failed: {fault}. Tracks and any recording go on. See the log."
        self._alerts.hold(self._alert_kind, text)
        self._alerts.say("".join(traceback.format_exception(error)).rstrip(), logging.WARNING)
