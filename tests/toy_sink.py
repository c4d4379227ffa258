"""A sink from outside rigtrack, which writes the first animal's path into each recording's folder."""

from rigtrack.daemon.sinks.sink import Sink

PATH_FILE = "toy_path.csv"


class ToySink(Sink):
    """Add it with `SINKS.add("toy", ToySink)`. Its file has a line `frame,x_px,y_px,latency_ms` for each sighting."""

    def __init__(self, context):
        self._lines = []

    def start_recording(self, recording):
        self._lines = []

    def add(self, tracked):
        if tracked.recording and tracked.observation and len(tracked.observation.animals):
            animal = tracked.observation.animals[0]
            self._lines.append(f"{tracked.number},{animal['x_px']},{animal['y_px']},{tracked.latency_ms}\n")

    def end_recording(self, recording):
        (recording.folder / PATH_FILE).write_text("".join(self._lines))
