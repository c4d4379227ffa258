"""What a tracker has learnt about its animals, as it is streamed and kept in a recording's events."""

from typing import Any

import msgspec


class SurveyedAppearance(msgspec.Struct, frozen=True):
    """What a survey found, in the terms of the rig file."""

    polarity: str
    threshold: float
    area_px: float
    length_px: float
    seen_moving: bool


class ModelAppearance(msgspec.Struct, frozen=True):
    """The SLEAP model that finds the animals, and how it is run."""

    model_type: str
    sha256: list[str]
    """Of each of its exports."""
    sleap_nn_version: str | None
    onnxruntime_version: str
    processor: str
    is_split: bool
    model_zoom: float


LearntAppearance = SurveyedAppearance | ModelAppearance


def appearance_details(appearance: LearntAppearance | None) -> dict[str, Any] | None:
    """The plain form that events and the wire carry."""
    return msgspec.structs.asdict(appearance) if appearance else None


def read_appearance(details: dict[str, Any] | None) -> LearntAppearance | None:
    """From the plain form. None if nothing had been learnt, or if the details are damaged."""
    if not details:
        return None
    kind = ModelAppearance if "model_type" in details else SurveyedAppearance
    try:
        return msgspec.convert(details, kind)
    except msgspec.ValidationError:
        return None
