"""Samples of 10 to 14 bits that share bytes, spread out to 16 bits each.

The layouts are those of GenICam's Pixel Format Naming Convention (PFNC). A format that ends in `p` is one stream of
bits, lowest first. One that ends in `Packed` is GigE Vision's: of every three bytes, the outer two have the high bits
of two samples, and the middle one has their low bits.

Each kernel is a plain loop with fixed strides, which the compiler turns into vector instructions.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.jit import lean_kernel


class Packing(NamedTuple):
    """A layout in which each group of bytes holds a whole number of samples."""

    group_bytes: int
    group_samples: int
    unpack_groups: Callable[[np.ndarray, np.ndarray], None]
    is_gige: bool = False

    def bytes_for(self, samples: int) -> int:
        """The bytes that so many samples take, the last of which may be only partly used."""
        return -(-samples * self.group_bytes // self.group_samples)

    def unpack(self, packed: np.ndarray, samples: np.ndarray) -> None:
        """Fill `samples` from the bytes at the start of `packed`. Both have one dimension."""
        self.unpack_groups(packed, samples)
        groups, left_over = divmod(len(samples), self.group_samples)
        if left_over:
            last_bytes = np.resize(packed[groups * self.group_bytes :][: self.group_bytes], self.group_bytes)
            last_bytes.setflags(write=packed.flags.writeable)  # Else Numba would compile for a second type.
            last_samples = np.empty(self.group_samples, np.uint16)
            self.unpack_groups(last_bytes, last_samples)
            samples[-left_over:] = last_samples[:left_over]


@lean_kernel
def _unpack_10p(packed: np.ndarray, samples: np.ndarray) -> None:
    for group in range(len(samples) // 4):
        at = 5 * group
        samples[4 * group] = packed[at] | (packed[at + 1] & 0x03) << 8
        samples[4 * group + 1] = packed[at + 1] >> 2 | (packed[at + 2] & 0x0F) << 6
        samples[4 * group + 2] = packed[at + 2] >> 4 | (packed[at + 3] & 0x3F) << 4
        samples[4 * group + 3] = packed[at + 3] >> 6 | packed[at + 4] << 2


@lean_kernel
def _unpack_12p(packed: np.ndarray, samples: np.ndarray) -> None:
    for group in range(len(samples) // 2):
        at = 3 * group
        samples[2 * group] = packed[at] | (packed[at + 1] & 0x0F) << 8
        samples[2 * group + 1] = packed[at + 1] >> 4 | packed[at + 2] << 4


@lean_kernel
def _unpack_14p(packed: np.ndarray, samples: np.ndarray) -> None:
    for group in range(len(samples) // 4):
        at = 7 * group
        samples[4 * group] = packed[at] | (packed[at + 1] & 0x3F) << 8
        samples[4 * group + 1] = packed[at + 1] >> 6 | packed[at + 2] << 2 | (packed[at + 3] & 0x0F) << 10
        samples[4 * group + 2] = packed[at + 3] >> 4 | packed[at + 4] << 4 | (packed[at + 5] & 0x03) << 12
        samples[4 * group + 3] = packed[at + 5] >> 2 | packed[at + 6] << 6


@lean_kernel
def _unpack_10_packed(packed: np.ndarray, samples: np.ndarray) -> None:
    for group in range(len(samples) // 2):
        at = 3 * group
        samples[2 * group] = packed[at] << 2 | packed[at + 1] & 0x03
        samples[2 * group + 1] = packed[at + 2] << 2 | packed[at + 1] >> 4 & 0x03


@lean_kernel
def _unpack_12_packed(packed: np.ndarray, samples: np.ndarray) -> None:
    for group in range(len(samples) // 2):
        at = 3 * group
        samples[2 * group] = packed[at] << 4 | packed[at + 1] & 0x0F
        samples[2 * group + 1] = packed[at + 2] << 4 | packed[at + 1] >> 4


PACKINGS = {
    "10p": Packing(group_bytes=5, group_samples=4, unpack_groups=_unpack_10p),
    "12p": Packing(group_bytes=3, group_samples=2, unpack_groups=_unpack_12p),
    "14p": Packing(group_bytes=7, group_samples=4, unpack_groups=_unpack_14p),
    "10Packed": Packing(group_bytes=3, group_samples=2, unpack_groups=_unpack_10_packed, is_gige=True),
    "12Packed": Packing(group_bytes=3, group_samples=2, unpack_groups=_unpack_12_packed, is_gige=True),
}
"""By the end of a format's name."""
