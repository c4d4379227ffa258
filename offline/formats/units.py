"""Units of time and length, as files spell them."""

_SYMBOLS = {
    "": 1.0,
    "c": 1e-2,
    "m": 1e-3,
    "u": 1e-6,
    "µ": 1e-6,
    "μ": 1e-6,
    "n": 1e-9,
    "k": 1e3,
    "K": 1e3,
    "M": 1e6,
    "G": 1e9,
}
_WORDS = {"": 1.0, "centi": 1e-2, "milli": 1e-3, "micro": 1e-6, "nano": 1e-9, "kilo": 1e3, "mega": 1e6, "giga": 1e9}


def _prefixed(symbols: tuple[str, ...], words: tuple[str, ...], size: float) -> dict[str, float]:
    return {prefix + symbol: size * factor for prefix, factor in _SYMBOLS.items() for symbol in symbols} | {
        prefix + word: size * factor for prefix, factor in _WORDS.items() for word in words
    }


_LONG_TIMES = {"min": 60, "minute": 60, "h": 3600, "hr": 3600, "hour": 3600, "d": 86400, "day": 86400}
_OTHER_LENGTHS = {"micron": 1e-3, "in": 25.4, "inch": 25.4, "inches": 25.4, "ft": 304.8, "foot": 304.8, "feet": 304.8}
_UNITS = {
    "s": _prefixed(("s", "sec"), ("second",), 1) | _LONG_TIMES,
    "mm": _prefixed(("m",), ("meter", "metre"), 1000) | _OTHER_LENGTHS,
    "px": {"px": 1.0, "pix": 1.0, "pixel": 1.0},
}


def size_of(word: str, base: str) -> float | None:
    """How many of `base`, which is s, mm or px, the unit is. Letter case matters only in a symbol."""
    table = _UNITS[base]
    word = word if word in table or len(word) <= 2 else word.lower()
    return table.get(word) or (table.get(word.removesuffix("s")) if len(word) > 3 else None)


def length_unit(word: str) -> tuple[str, float] | None:
    """A unit of length as its base, mm or px, and how many of that it is. None if the word is no such unit."""
    return next(((base, size) for base in ("mm", "px") if (size := size_of(word, base))), None)
