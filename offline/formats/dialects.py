"""The tables of particular trackers, whose headers mean more than their names alone would say.

Each function takes the names of the columns, and returns their layout if they are that tracker's.
"""

import re
import unicodedata
from collections.abc import Sequence

from .headers import Layout, Pair, layout_of

_TREX_SOURCES = "#wcentroid", "#centroid", "#pcentroid", "#head", ""
"""The best position first. TRex's plain X and Y are those of the head, which swings."""
_BONSAI_COLUMNS = {
    "timestamp": "timestamp",
    "timestamp.timeofday": "timestamp",
    "timestamp.timeofday.totalseconds": "time_s",
    "timestamp.timeofday.totalmilliseconds": "time_ms",
    "seconds": "time_s",
    "index": "frame",
}


def layout_for(names: Sequence[str]) -> Layout:
    """The layout of any table."""
    for dialect in (trex_layout, _fasttrack, _bonsai, _animalta, _umatracker, _idtracker, _sleap):
        if layout := dialect(names):
            return layout
    return layout_of(names)


def trex_layout(names: Sequence[str]) -> Layout | None:
    """One animal, with columns such as `X#wcentroid (cm)`. The same names serve its `.npz` files, without units."""
    with_units = _squeezed(names)
    plain = [name.partition("(")[0] for name in with_units]
    has_sources = any(name.endswith("centroid") and "#" in name for name in plain)
    if not (has_sources or {"missing", "numpixels"} <= set(plain)):
        return None
    source = next((one for one in _TREX_SOURCES if f"x{one}" in plain and f"y{one}" in plain), None)
    if source is None:
        return None
    x = plain.index(f"x{source}")
    unit = re.search(r"\((.*)\)$", with_units[x])
    pair = Pair("", "", x, plain.index(f"y{source}"), unit=unit[1] if unit else "")
    time = _index(plain, "time")
    layout = Layout([pair], time, "s", _index(plain, "frame"), lost=_index(plain, "missing"), is_trex=True)
    if time is None and "timestamp" in plain:
        return layout._replace(time=plain.index("timestamp"), time_unit="us")
    return layout


def _fasttrack(names: Sequence[str]) -> Layout | None:
    """A row for each animal and image. The body's position is the centroid, and the other two are of its halves."""
    plain = _squeezed(names)
    if not {"xbody", "ybody", "imagenumber", "id"} <= set(plain):
        return None
    pairs = [Pair("", "", plain.index("xbody"), plain.index("ybody"), unit="px")]
    for part in ("head", "body", "tail"):
        if {f"x{part}", f"y{part}"} <= set(plain):
            pairs.append(Pair("", part, plain.index(f"x{part}"), plain.index(f"y{part}"), unit="px"))
    return Layout(pairs, frame=plain.index("imagenumber"), animal=plain.index("id"), are_pairs_known=True)


def _bonsai(names: Sequence[str]) -> Layout | None:
    """Every member of what the workflow wrote, by its path, as in `Item3.Value.Centroid.X`."""
    plain = [name.lower() for name in names]
    if not any(re.match(r"(item\d|value)\..*\b[xy]$|centroid\.x$", name) for name in plain):
        return None
    members = [re.sub(r"^((item\d|value)\.)+", "", name) for name in plain]
    centroids = [index for index, member in enumerate(members) if member == "centroid.x"]
    renamed = []
    for name, member in zip(names, members, strict=True):
        meaning = _BONSAI_COLUMNS.get(member, name)
        # An image's region and a contour's box have an X and a Y too, and each source may have its own timestamp.
        is_passed_over = re.search(r"regionofinterest|rect\b", member) or meaning in renamed
        renamed.append("" if is_passed_over else meaning)
    layout = layout_of(renamed)
    pairs = []
    for x in centroids:
        y = _index(plain, plain[x][:-1] + "y")
        if y is not None:
            label = ".".join(re.findall(r"(?i)item\d", names[x])) if len(centroids) > 1 else ""
            pairs.append(Pair(label, "", x, y, unit="px"))
    return layout._replace(pairs=pairs, are_pairs_known=True) if pairs else layout


def _animalta(names: Sequence[str]) -> Layout | None:
    """A pair such as `X_Arena0_Ind0` for each animal or, if their number varies, a row with its `Arena` and `Ind`."""
    plain = [name.lower() for name in names]
    pairs = []
    for x, name in enumerate(plain):
        y = _index(plain, "y" + name[1:]) if re.match(r"x_arena\d+_", name) else None
        if y is not None:
            pairs.append(Pair(names[x][2:], "", x, y))
    is_long = {"arena", "ind", "x", "y"} <= set(plain)
    if not (pairs or is_long):
        return None
    layout = layout_of(names)
    if "time" in plain and layout.time == plain.index("time"):
        layout = layout._replace(time_unit="s")
    if is_long:
        return layout._replace(animal=plain.index("ind"), arena=plain.index("arena"))
    if any(pair.point for pair in layout.pairs) and all("_ind" in pair.animal.lower() for pair in pairs):
        return layout  # Something follows the animal's number, which may be a point's name or a unit.
    return layout._replace(pairs=pairs, are_pairs_known=True)


def _umatracker(names: Sequence[str]) -> Layout | None:
    """The frame under `position` or under no name, and then `x0`, `y0`, `x1` and so on for the animals."""
    plain = _squeezed(names)
    if not ({"position", "x0", "y0"} <= set(plain) or (plain[:1] == [""] and _are_numbered_pairs(plain, first=0))):
        return None
    layout = layout_of(names)
    if layout.time is not None or layout.frame is not None:
        return None
    return layout._replace(frame=_index(plain, "position") or 0, are_pairs_known=True)


def _idtracker(names: Sequence[str]) -> Layout | None:
    """`seconds`, and then `x1`, `y1`, `x2` and so on for the animals."""
    if names and names[0].lower() == "seconds" and _are_numbered_pairs(names[1:], first=1):
        return layout_of(names)._replace(are_pairs_known=True)
    return None


def _sleap(names: Sequence[str]) -> Layout | None:
    """A row for each instance, whose pairs are the nodes of one skeleton, whatever they are called."""
    if not {"track", "frame_idx"} <= {name.lower() for name in names}:
        return None
    layout = layout_of(names)
    nodes = [pair._replace(animal="", point=names[pair.x][:-2]) for pair in layout.pairs if names[pair.x][-2:] == ".x"]
    return layout._replace(pairs=nodes, are_pairs_known=True) if nodes else None


def _are_numbered_pairs(names: Sequence[str], first: int) -> bool:
    plain = [name.lower() for name in names if name]
    expected = [f"{axis}{number}" for number in range(first, first + len(plain) // 2) for axis in "xy"]
    return bool(plain) and plain == expected


def _squeezed(names: Sequence[str]) -> list[str]:
    """The names without what retyping changes: capitals, spaces, underscores and the width of brackets."""
    return [re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", name).lower()) for name in names]


def _index(names: list[str], name: str) -> int | None:
    return names.index(name) if name in names else None
