"""How Numba kernels are compiled: on first use, and kept on disk.

Numba's cache notices a change to a kernel's own file only. So a kernel calls kernels of its own file alone, and plain
Python joins those of different files.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """For short work. It keeps the interpreter's lock, because getting that back could take longer than the work."""
    return cast(Function, numba.njit(function, cache=True, error_model="numpy", _nrt=True))


def long_kernel(function: Function) -> Function:
    """For work of milliseconds, during which other threads run."""
    return cast(Function, numba.njit(function, cache=True, error_model="numpy", nogil=True))


def lean_kernel(function: Function) -> Function:
    """For inner loops that make and return no arrays. Without reference counts, passing an array costs nothing."""
    return cast(Function, numba.njit(function, cache=True, error_model="numpy", _nrt=False))
