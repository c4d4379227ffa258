"""A study's numbers, as under `study` in results.json."""

import msgspec
from msgspec import UNSET, UnsetType


class HistogramReading(msgspec.Struct, frozen=True):
    value: float
    standard_error: float | None
    is_peak: bool


class MeasureSummary(msgspec.Struct, frozen=True, kw_only=True):
    """One measure over the animals of a group that have it."""

    animals: int
    mean: float | None
    standard_error: float | None
    median: float | None
    median_interval_95: tuple[float, float] | None
    of_mean_histogram: HistogramReading | UnsetType | None = UNSET
    """Unset for an analysis that reads nothing from a group as a whole."""


class GroupResult(msgspec.Struct, frozen=True, kw_only=True):
    level: str
    within: str
    animals: int
    incomplete_animals: int
    """How many are from inputs that lack something."""
    measures: dict[str, MeasureSummary]


class TestResult(msgspec.Struct, frozen=True, kw_only=True):
    """One measure compared between two groups. The fields are the columns of tests.csv."""

    measure: str
    within: str
    first: str
    first_animals: int
    first_mean: float
    second: str
    second_animals: int
    second_mean: float
    difference: float
    low: float
    high: float
    allowance: float
    hedges_g: float
    t: float
    degrees_of_freedom: float
    p_value: float
    p_adjusted: float
    test: str
    over_first_s: float | None
    incomplete_animals: int


class StudyResults(msgspec.Struct, frozen=True, kw_only=True):
    by: list[str]
    control: str | None
    region: str | None
    common_segments: dict[str, int]
    groups: list[GroupResult]
    """In the order of the design's groups."""
    tests: list[TestResult]
    in_no_group: dict[str, str]
    notes: list[str]
