"""The words in a column's name, and names that are safe to write, in any script."""

import re
import unicodedata
from collections import Counter

_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"
"""Persian and the Indic scripts spell words with these."""


def words_of(name: str) -> list[str]:
    """The runs of letters and the runs of digits in a name, in lower case.

    A character that could not be decoded stays in its word, so that a garbled µm is never taken for m.
    """
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=^[XY])(?=[A-Z][a-z])", " ", name).lower()
    name = re.sub(r"^([xy])(?=pos|coord|cent)|(?<=^pos)([xy])", r" \1\2 ", name)
    name = re.sub(r"^c([xy])$", r"\1", name)
    return re.findall(rf"(?:[^\W\d_]|[\ufffd{_marks_in(name)}])+|\d+", name)


def as_spelt(name: str, words: list[str]) -> str:
    """The part of `name` that holds these of its words, with its own capitals and punctuation."""
    found = re.search(r"[\W_]*".join(map(re.escape, words)), name, re.IGNORECASE)
    return found[0] if found else "_".join(words)


def comparable(name: str) -> str:
    """The name without its letter case, and with each accent in one form, whichever way it was typed."""
    return unicodedata.normalize("NFC", name).casefold()


def safe_names(names: list[str]) -> list[str]:
    """The names with `_` for all that is unsafe in a header or in HDF5, and numbered where two become the same."""
    names = [re.sub(rf"[^\w{_marks_in(name)}]+", "_", name) for name in names]
    counts = Counter(names)
    return [f"{name}_{index}" if counts[name] > 1 else name for index, name in enumerate(names)]


def _marks_in(name: str) -> str:
    """The name's accents, vowel signs and tone marks, which regular expressions do not count as letters."""
    if name.isascii():
        return ""
    return "".join(sorted({one for one in name if unicodedata.category(one).startswith("M") or one in _JOINERS}))
