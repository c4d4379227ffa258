"""The table of analyses. It loads none of them until one is asked for, so `ANALYSES.names` is free to use."""

from typing import Any

from ..core.table import Table

ANALYSES = Table[Any](
    "analysis",
    {
        "run-tumble": "rigtrack.offline.run_tumble.analysis:analyse",
        "head-swing": "rigtrack.offline.head_swing.analysis:analyse",
    },
)
