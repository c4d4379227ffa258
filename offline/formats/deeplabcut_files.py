"""DeepLabCut's HDF5, which pandas wrote. Reading it with pandas would unpickle it, and so run any code in it."""

import io
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .animals import ReadOptions, TrackedAnimal
from .hdf5 import whole
from .headers import deeplabcut_layout
from .pairs import chosen_pairs
from .table_animals import animals_of


class _PlainData(pickle.Unpickler):
    """An unpickler that gives lists, tuples and texts, and calls nothing."""

    def find_class(self, module: str, name: str, /) -> NoReturn:
        raise pickle.UnpicklingError("its names of columns hold code, which is not run")


class _Columns(NamedTuple):
    frames: np.ndarray
    names: list[Sequence[str]]
    """Each is a scorer, perhaps an individual, a body part, and x, y or likelihood."""
    values: list[np.ndarray]


def read_deeplabcut(path: Path, group: Any, options: ReadOptions) -> list[TrackedAnimal]:
    """The animals in the group of an HDF5 file that holds a pandas data frame, in either of pandas's two formats."""
    frames, names, values = _in_table_format(path, group) if "table" in group else _in_fixed_format(path, group)
    layout = deeplabcut_layout(names)
    if not layout.pairs:
        raise KeyError("x and y")
    columns = {index: np.asarray(column, float) for index, column in enumerate([frames, *values])}
    return animals_of(path, layout._replace(pairs=chosen_pairs(layout.pairs, options)), columns, options)


def _in_table_format(path: Path, group: Any) -> _Columns:
    table = whole(path, group["table"])
    columns = _Columns(table["index"], [], [])
    for block in table.dtype.names or ():
        if block.startswith("values_block"):
            columns.names.extend(_PlainData(io.BytesIO(group["table"].attrs[f"{block}_kind"])).load())
            columns.values.extend(table[block].T)
    return columns


def _in_fixed_format(path: Path, group: Any) -> _Columns:
    columns = _Columns(whole(path, group["axis1"]), [], [])
    for number in range(group.attrs["nblocks"]):
        block = f"block{number}"
        levels = []
        for level in range(group.attrs[f"{block}_items_nlevels"]):
            words = whole(path, group[f"{block}_items_level{level}"])
            levels.append(words[whole(path, group[f"{block}_items_label{level}"])])
        columns.names.extend([word.decode() for word in name] for name in zip(*levels, strict=True))
        columns.values.extend(whole(path, group[f"{block}_values"]).T)
    return columns
