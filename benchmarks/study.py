"""`rigtrack report` on a whole study, and on one very long trial. Give a folder to keep the reports in."""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from common import RIGTRACK, Results, measured, timed
from made_up import write_ant

from rigtrack.behaviour.crawl import Crawler, CrawlModel
from rigtrack.daemon.recording.finalising import finish
from rigtrack.offline.formats.animals import TrackedAnimal
from rigtrack.offline.formats.writers import Origin, write_wcon
from rigtrack.offline.tables import read_table

STRAINS = {
    "N2": 0.2,
    "unc-25": 0.5,
    "unc-49": 0.45,
    "glr-1": 0.2,
    "nmr-1": 0.1,
    "tph-1": 0.6,
    "cat-1": 0.35,
    "cat-2": 0.2,
}
"""The irregularity of each simulated strain when young. They have only their names from the paper's."""
AGES, WORMS, MINUTES, FPS = (1, 3, 5), 10, 10, 3


def write_worm(path: Path, strain: str, age: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    irregularity = float(np.clip(STRAINS[strain] + 0.04 * age + rng.normal(0, 0.04), 0, 1))
    crawler, time_s = Crawler(CrawlModel(irregularity=irregularity), seed), np.arange(60 * MINUTES * FPS) / FPS
    lines = np.array([crawler.at(one)[0] for one in time_s])
    facts = {"strain": strain, "age": str(age)}
    worm = TrackedAnimal(
        "1", time_s, lines + rng.normal(0, 0.001, lines.shape), "mm", is_spine=True, is_head_first=True, metadata=facts
    )
    write_wcon([worm], Origin(path.stem, datetime.now(UTC), [], None, None), path)


def worms(folder: Path) -> Iterator[tuple[Path, str, int]]:
    folder.mkdir(exist_ok=True)
    for strain in STRAINS:
        yield from ((folder / f"{strain} day {age} worm {n}.wcon", strain, age) for age in AGES for n in range(WORMS))


if __name__ == "__main__":
    results = Results()
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(sys.argv[1] if sys.argv[1:] else scratch)
        with ProcessPoolExecutor() as pool:
            jobs = [(*one, seed) for seed, one in enumerate(worms(work / "worms")) if not one[0].exists()]
            for future in [pool.submit(write_worm, *job) for job in jobs]:
                future.result()
        files = sorted((work / "worms").iterdir())
        start_s = time.perf_counter()
        for path in files[::10]:
            json.loads(path.read_bytes())
        results.add(
            f"Baseline: Python's json on the {len(files)} files", f"{10 * (time.perf_counter() - start_s):.0f} s"
        )
        out = Path(scratch) / "study"
        seconds, size_gb = measured("report", work / "worms", "--out", out)
        results.add(
            f"{len(files)} worms of {MINUTES} minutes", f"{seconds:.0f} s (120), {size_gb:.2f} GB", seconds < 120
        )
        results.add(
            "Again, with nothing changed",
            "{:.0f} s, {:.2f} GB".format(*measured("report", work / "worms", "--out", out)),
        )
        results.add(
            "A tenth of them", "{:.0f} s, {:.2f} GB".format(*measured("report", *files[::10], "--out", out / "tenth"))
        )
        for hours in (2.4, 24):
            walks, arena = Path(scratch) / f"{hours}", ("--arena-mm", 210, 150)
            timed(RIGTRACK, "simulate", "--duration", 3600 * hours, *arena, "--set", "noise_mm=0.05", "--out", walks)
            seconds, size_gb = measured("report", walks, *arena, "--out", out / f"{hours}")
            results.add(f"{hours} hours at 60 Hz, as a table", f"{seconds:.0f} s, {size_gb:.2f} GB (2)", size_gb < 2)
            write_ant(walks / "recording", read_table(next(walks.glob("*.csv")))[0])
            for state in ("cut off", "finished"):
                seconds, size_gb = measured("report", walks / "recording")
                results.add(f"The same as a recording, {state}", f"{seconds:.0f} s, {size_gb:.2f} GB (2)", size_gb < 2)
                finish(walks / "recording")
    results.exit()
