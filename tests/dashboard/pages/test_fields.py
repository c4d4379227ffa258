"""What the dashboard's fields make of what people type."""

import pytest

from rigtrack.core.errors import RigtrackError
from rigtrack.dashboard.pages.fields import TypedMetadata, TypedNumber


@pytest.mark.parametrize(
    ("text", "number"),
    [("0,02", 0.02), ("0.02", 0.02), (" ,5 ", 0.5), ("0,125", 0.125), ("2e-3", 0.002), ("\u22123", -3), ("", None)],
)
def test_a_number_is_read_with_a_point_or_a_comma(text, number):
    assert TypedNumber("Scale", text).read() == number


@pytest.mark.parametrize(
    ("text", "limits", "reason"),
    [
        ("1,000", {}, "Write 1000 or 1.000"),
        *[(text, {}, "is not a number") for text in ("1.000,5", "1 000", "2 mm", "1:30", "nan", "1e999", "1_0")],
        ("2,5", {"is_whole": True}, "not a whole number"),
        ("0", {"above": 0}, "more than 0"),
        ("-1", {"least": 0}, "at least 0"),
        ("11", {"most": 10}, "at most 10"),
    ],
)
def test_a_doubtful_number_is_refused_with_its_field_and_the_reason(text, limits, reason):
    with pytest.raises(RigtrackError, match=f"^Scale: .*{reason}"):
        TypedNumber("Scale", text, **limits).read()


def test_metadata_is_kept_as_typed():
    rows = [("fed at 12:30", "yes"), (" ratio ", "a = 1:2"), ("", "")]
    assert TypedMetadata(rows).read() == {"fed at 12:30": "yes", "ratio": "a = 1:2"}


@pytest.mark.parametrize(
    ("row", "reason"),
    [(("strain", "CB"), "twice"), (("Strain ", "CB"), "twice"), (("age", " "), "no value"), (("", "3"), "no key")],
)
def test_a_repeated_key_or_half_a_row_is_refused(row, reason):
    with pytest.raises(RigtrackError, match=reason):
        TypedMetadata([("strain", "N2"), row]).read()
