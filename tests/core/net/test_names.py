"""The names that a recording or a rig may have."""

import unicodedata

import pytest

from rigtrack.core.net.commands import is_plain_name


@pytest.mark.parametrize("name", ["चींटी", "มดที่1", unicodedata.normalize("NFD", "café"), "café", "蟻 2", "N2 (fed)"])
def test_a_name_may_be_in_any_script(name):
    assert is_plain_name(name)


@pytest.mark.parametrize(
    "name",
    [
        *["", ".", "..", "../a", "a/b", "a\\b", "C:a", "a/\u0301b", ".\u0301.", "a.", "a ", "\u0301a"],
        *["a\n", "a\x00b", "a\tb", "a\u202eb", "a" * 101, "a" + "\u0301" * 200],
        *["con", "NUL.txt", "nul .txt", "com1", "COM¹", "lpt9.a"],
    ],
)
def test_a_name_is_no_path_control_character_or_device(name):
    assert not is_plain_name(name)
