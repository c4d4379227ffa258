"""A long recording at 1280×720 and 60 Hz, with subscribers coming, going and stalling. Linux only."""

import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import Results
from rig import daemon, memory_mb

from rigtrack.core.client import Subscriber
from rigtrack.core.wire import Notice, Preview, Status, Tracks
from rigtrack.offline.recordings import open_recording

SETTLED_S = 120


if __name__ == "__main__":
    results, seconds, rng = Results(), 60 * float(sys.argv[1]) if sys.argv[1:] else 1800, random.Random(0)
    samples, subscribers, visits = [], {}, 0
    with tempfile.TemporaryDirectory() as folder, daemon(Path(folder)) as (process, rig, address):
        rig.start("soak", duration_s=seconds)
        while (status := rig.status()).name:
            samples.append((status.time_s, *memory_mb(process)))
            if len(subscribers) < 4 and rng.random() < 0.3:
                kinds = rng.choice([[Tracks], [Preview, Status], [Tracks, Preview, Status, Notice]])
                subscribers[Subscriber(address, kinds)] = time.monotonic() + rng.uniform(1, 60), rng.random() < 0.25
                visits += 1
            for subscriber, (leaves_s, is_stalled) in list(subscribers.items()):
                while not is_stalled and subscriber.receive(0):
                    pass
                if time.monotonic() > leaves_s:
                    subscriber.close()
                    del subscribers[subscriber]
            time.sleep(1)
        ended_s, alerts = time.monotonic(), rig.wait().alerts
        report_s, recording = time.monotonic() - ended_s, open_recording(Path(folder) / "recordings" / "soak")
        video_gb = sum(path.stat().st_size for path in recording.folder.glob("video/*")) / 1e9
    frames, manifest = recording.frames.to_pandas(), recording.manifest
    figure = f"{manifest.frames_dropped} of {len(frames):,} dropped, with {visits} subscribers and {len(alerts)} alerts"
    results.add("frames", figure, not (manifest.frames_dropped or alerts))
    kept = frames["video"].value_counts().to_dict()
    results.add("video", f"{kept}, {video_gb:.1f} GB", "none" not in kept)
    results.add("latency", "median {:.2f} ms, p99 {:.2f} ms".format(*frames["latency_ms"].quantile([0.5, 0.99])))
    own, in_all = np.array([used for time_s, *used in samples[:-1] if time_s > min(SETTLED_S, seconds / 4)]).T
    growth = own.max() / own.min() - 1
    results.add("own memory", f"{own.min():.0f} to {own.max():.0f} MB, so flat to {growth:.1%} (5%)", growth <= 0.05)
    results.add("with libraries", f"at most {in_all.max():.0f} MB (1000)", in_all.max() < 1000)
    results.add("report", f"{report_s:.0f} s after the end")
    results.exit()
