"""What the table of recordings shows."""

from rigtrack.dashboard.pages.listing import table_columns
from rigtrack.dashboard.server.entries import Entry


def test_a_key_has_one_column_whatever_its_letter_case(tmp_path):
    metadata = [{"strain": "N2"}, {"Strain": "CB4856", "Rig": "mine"}, {"strain": "N2", "STRAIN": "unc-25"}]
    entries = [Entry(str(number), tmp_path, {}, rig="bench", metadata=one) for number, one in enumerate(metadata)]
    columns = table_columns(entries)
    assert [title for title in columns if title.lower() == "strain"] == ["strain"]
    assert columns["strain"] == ["N2", "CB4856", "N2, unc-25"]
    assert (columns["Rig"], columns["Rig (metadata)"]) == (["bench"] * 3, ["", "mine", ""])
