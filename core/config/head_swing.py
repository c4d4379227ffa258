"""The numbers of the head-swing analysis. BL is the worm's mean length, and the defaults are the paper's."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .settings import AnyCase, Positive, Settings

Length = Annotated[float, Field(gt=0, le=2)]
Share = Annotated[float, Field(gt=0, le=1)]


class HeadSwingSettings(Settings):
    rate_hz: Annotated[float, Field(ge=0.5, le=200)] = 3.0
    """Traces are taken at this rate, whatever the camera's, because jitter lengthens them and adds crossings."""
    direction: Annotated[Literal["forward", "backward"], AnyCase] = "forward"
    max_gap_s: Annotated[float, Field(ge=0, le=10)] = 0.35
    """A bout goes on across this much time without a centerline."""
    rest_speed_bl_s: Annotated[float, Field(ge=0, le=1)] = 0.015
    state_window_s: Annotated[float, Field(ge=0.1, le=30)] = 1.0
    """The speed that decides a state is averaged over this time."""
    midline_reach_bl: Length = 0.25
    crossing_reach_bl: Length = 0.25
    """Two traces cross only where their places along the path are within this of each other."""
    near_point_bl: Share = 0.05
    far_point_bl: Share = 0.5
    """How far behind the head the two points of Type 2 are."""
    bin_bl: Annotated[float, Field(ge=0.002, le=0.2)] = 0.02
    short_bl: Length = 0.18
    near_peak_from_bl: Length = 0.04
    near_peak_to_bl: Length = 0.14
    far_peak_from_bl: Length = 0.26
    far_peak_to_bl: Length = 0.44
    min_segments: Annotated[int, Field(ge=1)] = 10
    """A histogram of fewer gives no measure."""
    early_s: Positive = 600.0
    """This much of the start is compared with the whole, to show whether it would have been enough."""

    @model_validator(mode="after")
    def _ranges_hold_a_bin(self) -> Self:
        spans = self.near_peak_to_bl - self.near_peak_from_bl, self.far_peak_to_bl - self.far_peak_from_bl
        if min(*spans, 2 - self.short_bl) < self.bin_bl - 1e-9:
            raise ValueError("each range in which a peak is sought must be at least bin_bl wide")
        return self
