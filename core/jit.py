"""How every Numba kernel is compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile.

    Numba's cache notices a change to a kernel's own file only. So a kernel calls kernels of its own file alone, and
    plain Python joins those of different files.
    """
    return cast(Function, numba.njit(function, cache=True, nogil=True, error_model="numpy"))
