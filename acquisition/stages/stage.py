"""What every kind of stage must provide, and the table of them."""

from typing import Protocol, Self

from ...core.config.stages import StageSettings
from ...core.table import Table
from ..protocols import Camera


class Stage(Protocol):
    """Places are x + iy in millimetres, along the stage's own axes. A fault of the device raises a `RigtrackError`."""

    @classmethod
    def open(cls, settings: StageSettings, camera: Camera) -> Self:
        """Open the stage with settings of its own kind, in the process that has opened the camera."""
        ...

    def position_mm(self) -> complex: ...

    def is_moving(self) -> bool: ...

    def move_to(self, place_mm: complex) -> None:
        """Start a move. It is called only while the stage stands still."""
        ...

    def stop(self) -> None: ...


STAGES = Table["type[Stage]"](
    "stage",
    {
        "simulated": "rigtrack.acquisition.stages.simulated_stage:SimulatedStage",
        "micromanager": "rigtrack.acquisition.stages.micromanager_stage:MicroManagerStage",
    },
)
