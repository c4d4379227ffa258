"""Strategies that spoil a valid file or message in a few places."""

import copy

from hypothesis import strategies as st

_ODD = [
    None,
    True,
    0,
    -1,
    3,
    2**31,
    2**63 - 1,
    0.5,
    -1e300,
    1e-300,
    "",
    "x",
    "\0",
    [],
    [[]],
    [None],
    [1, 2],
    {},
    {"x": 1},
]


@st.composite
def spoilt_bytes(draw, content):
    content, rng = bytearray(content), draw(st.randoms(use_true_random=True))
    for _ in range(rng.randint(1, 3)):
        at, size = rng.randrange(len(content) + 1), rng.choice([1, 1, 4, 64])
        filling = rng.choice([rng.randbytes(size), bytes(size), b"\xff" * size, b"\x7f" * size, b"9" * size, b""])
        content[at : at + size] = filling
    return bytes(content)


@st.composite
def spoilt_values(draw, document, odd=()):
    """Of nested lists and maps, with some entries replaced or removed."""
    document, rng = copy.deepcopy(document), draw(st.randoms(use_true_random=True))
    for _ in range(rng.randint(1, 2)):
        if places := list(_places(document)):
            owner, key = rng.choice(places)
            if rng.random() < 0.2:
                del owner[key]
            else:
                owner[key] = copy.deepcopy(rng.choice([*_ODD, *odd]))
    return document


def _places(owner):
    for key in list(owner) if isinstance(owner, dict) else range(min(len(owner), 3)):
        yield owner, key
        if isinstance(owner[key], dict | list):
            yield from _places(owner[key])
