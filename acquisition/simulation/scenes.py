"""The table of simulated scenes, by animal. Importing it is quick: a scene is loaded only when it is used."""

from typing import TYPE_CHECKING

from ...core.table import Table

if TYPE_CHECKING:
    from .scene import Scene

DEFAULT_SCENE = "ant"
SCENES = Table["type[Scene]"](
    "simulated animal",
    {
        "ant": "rigtrack.acquisition.simulation.ant_scene:AntScene",
        "worm": "rigtrack.acquisition.simulation.worm_scene:WormScene",
    },
)
STAGE_SCENES = Table["type[Scene]"](
    "simulated animal on a stage", {"worm": "rigtrack.acquisition.simulation.followed_worms:FollowedWormScene"}
)


def scene_of_animal(animal: str) -> "type[Scene]":
    """An animal's scene. An animal that has none of its own is shown by the default scene."""
    return SCENES[animal if animal in SCENES else DEFAULT_SCENE]


def scene_of_model(model: object | None) -> "type[Scene]":
    """The scene that takes a model of behaviour or, with no model, the default scene."""
    for animal in SCENES:
        if model is not None and SCENES[animal].model_type is type(model):
            return SCENES[animal]
    return SCENES[DEFAULT_SCENE]
