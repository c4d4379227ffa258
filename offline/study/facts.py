"""Names and values of facts about animals, as people type them."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from natsort import natsort_keygen, ns

_NATURAL = natsort_keygen(alg=ns.FLOAT | ns.IGNORECASE | ns.NOEXP)
_YOUNG = "egg", "embryo", "l1", "l2", "dauer", "l3", "l4", "young adult", "ya"


def key_of(name: str) -> str:
    """Age (days) and AGE are both age."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"[(\[].*?[)\]]", "", name).lower()))


def tidy(value: Any) -> str:
    text = unicodedata.normalize("NFKC", str(value)).translate(dict.fromkeys(map(ord, "\u2010\u2011\u2013\u2212"), "-"))
    text = " ".join(text.split())
    return f"{number:.12g}" if (number := number_in(text)) is not None else text


def tidy_facts(metadata: Mapping[str, Any]) -> dict[str, str]:
    return {key_of(key): tidy(value) for key, value in metadata.items()}


def same_as(value: str) -> str:
    """What values have in common that are the same but for their spelling. AA, Aa and aa are three genotypes."""
    return value if re.fullmatch(r"([a-z])\1", value, re.IGNORECASE) else value.casefold()


def number_in(text: str) -> float | None:
    """1,000 may be one or a thousand, and so is neither."""
    is_number = re.fullmatch(r"[-+]?(\d+([.,]\d+)?|\.\d+)([eE][-+]\d\d?)?", text) and not re.fullmatch(
        r"[-+]?[1-9]\d{0,2},\d{3}", text
    )
    return float(text.replace(",", ".")) if is_number else None


def in_order(value: str) -> Any:
    """A sorting key: a worm's stages from the youngest, and then numbers and names in their natural order."""
    stage = _YOUNG.index(value.lower()) if value.lower() in _YOUNG else len(_YOUNG)
    return stage, (number := number_in(value)) is None, number or 0, _NATURAL(value)
