"""The table of sinks."""

from ...core.table import Table
from .sink import OpenSink

SINKS = Table[OpenSink](
    "sink",
    {
        "stream": "rigtrack.daemon.sinks.stream:StreamSink",
        "journal": "rigtrack.daemon.sinks.journal:JournalSink",
        "video": "rigtrack.daemon.sinks.video:VideoSink",
        "stage": "rigtrack.daemon.sinks.stage:StageSink",
        "verdict": "rigtrack.daemon.sinks.verdict:VerdictSink",
    },
)
"""Each frame goes to the sinks in this order, the most urgent first. Those from `SINKS.add` come last.

A closed loop waits for the stream, so only a sink that drives the experiment itself belongs before that. The journal
comes after the stream, whose latency it keeps. The video copies the whole picture, which takes the longest.
The verdict takes only a band of a frame now and then, and nothing waits for it.
"""
