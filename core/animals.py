"""The kinds of animal, with the traits that every layer may ask about instead of comparing names.

An animal has an entry in three more tables, since the layers cannot import each other: its simulated scene in
`acquisition`, its tracker and live estimator in `online`, and its states and default analyses in `offline`.
"""

from dataclasses import dataclass

from .table import Table


@dataclass(frozen=True)
class Animal:
    description: str
    """What a user who is choosing would call it."""
    has_centerline: bool = False
    """Whether its points lie in order from head to tail, on a plate that may move under the camera."""
    may_be_round: bool = True
    """If not, a round blob is taken for debris."""
    may_differ_in_colour_only: bool = True
    """Whether its tracker can find it by colour, and not just by brightness."""


DEFAULT_ANIMAL = "blob"
ANIMALS = Table[Animal](
    "animal",
    {
        "ant": Animal("ant", may_be_round=False),
        "worm": Animal("worm", has_centerline=True, may_differ_in_colour_only=False),
        "blob": Animal("any other"),
    },
)
