"""The numbers of the run-and-tumble analysis. The defaults are the paper's, for a 5 mm ant."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from .settings import Positive, Settings

NotNegative = Annotated[float, Field(ge=0)]
Window = Annotated[float, Field(ge=0, le=10)]
Lag = Annotated[float, Field(gt=0, le=10)]


class RunTumbleSettings(Settings):
    step_s: Annotated[float, Field(ge=0.001, le=1)] = 1 / 60
    """Every trajectory is put on steps of this length, so that results do not depend on the camera's rate."""
    max_gap_s: Window = 0.5
    """Gaps up to this long are filled with a straight line; longer ones end a segment."""
    smoothing_s: Window = 1 / 6
    min_segment_s: NotNegative = 5.0
    wall_margin_mm: NotNegative = 15.0
    """The centre is farther than this from every wall. With 0 and no arena, the floor is taken to be unbounded."""
    speed_window_s: Window = 1 / 12
    speed_threshold_mm_s: NotNegative = 5.0
    turn_threshold_deg: Annotated[float, Field(gt=0, lt=180)] = 45.0
    min_run_s: NotNegative = 1 / 12
    min_run_mm: NotNegative = 5.0
    run_fit_min_s: NotNegative = 0.1
    wait_fit_min_s: Positive = 0.2
    wait_fit_max_s: Positive = 1200.0
    correlation_max_lag_s: Lag = 0.5
    ballistic_max_lag_s: Lag = 1.0
    msd_max_lag_s: Annotated[float, Field(gt=0, le=86400)] = 60.0

    @model_validator(mode="after")
    def _leave_something_to_fit(self) -> Self:
        if self.wait_fit_max_s < 2 * self.wait_fit_min_s:
            raise ValueError("wait_fit_max_s must be at least twice wait_fit_min_s")
        if min(self.correlation_max_lag_s, self.ballistic_max_lag_s, self.msd_max_lag_s) < 3 * self.step_s:
            raise ValueError("every longest lag must be at least three times step_s")
        return self

    def steps(self, duration_s: float) -> int:
        return max(1, round(duration_s / self.step_s))
