"""Shared memory between the live loop and the thread that drives the stage, so that neither ever waits for the other.

Each value has one writer. A counter is raised only after what it counts has been written.
"""

import ctypes
import math
from multiprocessing.sharedctypes import RawValue
from typing import NamedTuple

import numpy as np

KEPT_READINGS = 4096
"""Some fifteen seconds of them, which is longer than a frame can wait in the ring."""
MAX_ERROR_BYTES = 600


class _Shared(ctypes.Structure):
    _fields_ = (
        ("orders", ctypes.c_int64),
        ("target_mm", ctypes.c_double * 2),
        ("orders_done", ctypes.c_int64),
        ("done_s", ctypes.c_double),
        ("readings_taken", ctypes.c_int64),
        ("readings", ctypes.c_double * (3 * KEPT_READINGS)),
        ("error", ctypes.c_char * MAX_ERROR_BYTES),
    )


class Order(NamedTuple):
    number: int
    target_mm: complex | None
    """None stops the stage."""


class Readings(NamedTuple):
    """Where the stage was, oldest first. Times are on `time.perf_counter`, which all processes share."""

    time_s: np.ndarray
    place_mm: np.ndarray


class StageLink:
    """Give it to a process when that is started."""

    def __init__(self) -> None:
        self._shared = RawValue(_Shared)

    def order(self, target_mm: complex | None) -> None:
        """Send the stage to a place, or stop it. An order replaces any that is not done."""
        target_mm = complex(math.nan, math.nan) if target_mm is None else target_mm
        self._shared.target_mm[:] = target_mm.real, target_mm.imag
        self._shared.orders += 1

    @property
    def latest_order(self) -> Order:
        number = self._shared.orders
        target_mm = complex(*self._shared.target_mm)
        return Order(number, None if math.isnan(abs(target_mm)) else target_mm)

    def note_done(self, order_number: int, time_s: float) -> None:
        """Say that the stage has come to rest after this order."""
        self._shared.done_s = time_s
        self._shared.orders_done = order_number

    @property
    def resting_since_s(self) -> float:
        """Infinite while an order is not done."""
        if self._shared.orders_done != self._shared.orders:
            return math.inf
        return self._shared.done_s

    def note_reading(self, time_s: float, place_mm: complex) -> None:
        start = 3 * (self._shared.readings_taken % KEPT_READINGS)
        self._shared.readings[start : start + 3] = time_s, place_mm.real, place_mm.imag
        self._shared.readings_taken += 1

    def readings(self, most: int = KEPT_READINGS // 2) -> Readings:
        """The latest readings. No more than half of the ring is read, so that none is being overwritten."""
        taken = self._shared.readings_taken
        slots = np.arange(max(taken - most, 0), taken) % KEPT_READINGS
        rows = np.ctypeslib.as_array(self._shared.readings).reshape(-1, 3)[slots]
        return Readings(rows[:, 0], rows[:, 1] + 1j * rows[:, 2])

    @property
    def error(self) -> str:
        """Why the stage cannot be driven at present, or nothing."""
        return self._shared.error.decode(errors="ignore")

    @error.setter
    def error(self, text: str) -> None:
        self._shared.error = text.encode(errors="replace")[:MAX_ERROR_BYTES]
