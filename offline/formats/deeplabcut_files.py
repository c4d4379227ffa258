"""DeepLabCut's HDF5, which pandas wrote. Reading it with pandas would unpickle it, and so run any code in it."""

import io
import pickle
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from .animals import ReadOptions, TrackedAnimal
from .hdf5 import whole
from .headers import deeplabcut_layout
from .pairs import chosen_pairs
from .table_animals import animals_of


class _PlainData(pickle.Unpickler):
    """Gives lists, tuples and texts, and calls nothing."""

    def find_class(self, module: str, name: str, /) -> NoReturn:
        raise pickle.UnpicklingError("its names of columns hold code, which is not run")


def read_deeplabcut(path: Path, group: Any, options: ReadOptions) -> list[TrackedAnimal]:
    names, values = [], []
    if "table" in group:
        table = whole(path, group["table"])
        frames = table["index"]
        for block in (name for name in table.dtype.names or () if name.startswith("values_block")):
            names += _PlainData(io.BytesIO(group["table"].attrs[f"{block}_kind"])).load()
            values += list(table[block].T)
    else:
        frames = whole(path, group["axis1"])
        for block in (f"block{number}" for number in range(group.attrs["nblocks"])):
            levels = (
                whole(path, group[f"{block}_items_level{level}"])[whole(path, group[f"{block}_items_label{level}"])]
                for level in range(group.attrs[f"{block}_items_nlevels"])
            )
            names += [[one.decode() for one in column] for column in zip(*levels, strict=True)]
            values += list(whole(path, group[f"{block}_values"]).T)
    layout = deeplabcut_layout(names)
    if not layout.pairs:
        raise KeyError("x and y")
    columns = {index: np.asarray(column, float) for index, column in enumerate([frames, *values])}
    return animals_of(path, layout._replace(pairs=chosen_pairs(layout.pairs, options)), columns, options)
