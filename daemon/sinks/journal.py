"""The sink that keeps a recording's tracks."""

from .sink import Sink, SinkContext, TrackedFrame


class JournalSink(Sink):
    """Puts each frame of a recording into its journal, with the latency that the stream measured.

    If the disk has taken nothing for so long that memory runs short, `add` raises, and that ends the recording.
    """

    is_essential = True

    def __init__(self, context: SinkContext) -> None:
        """Each recording brings its own journal, which must be open while it waits and until it is closed."""

    def add(self, tracked: TrackedFrame) -> None:
        if recording := tracked.recording:
            recording.add(tracked.number, tracked.time_s, tracked.frame, tracked.observation, tracked.latency_ms)
