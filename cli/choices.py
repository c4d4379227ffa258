"""The choices that the command takes from the tables, as types for its options.

The tables are read once, on import. So a script that adds an entry must do so before it imports `rigtrack.cli.main`.
"""

from typing import TYPE_CHECKING, Literal

from ..acquisition.camera import kinds_for_new_rig
from ..acquisition.simulation.scenes import SCENES
from ..core.animals import ANIMALS
from ..offline.analyses import ANALYSES

if TYPE_CHECKING:  # A type checker cannot know what the tables will hold.
    AnalysisName = str
    AnimalName = str
    CameraKind = str
    SimulatedAnimalName = str
else:
    AnalysisName = Literal[ANALYSES.names]
    AnimalName = Literal[ANIMALS.names]
    CameraKind = Literal[kinds_for_new_rig()]
    SimulatedAnimalName = Literal[SCENES.names]
