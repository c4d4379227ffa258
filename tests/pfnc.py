"""Packs samples one bit at a time, as the figures of the PFNC and of GigE Vision show them."""

import re

import numpy as np


def packed(name, samples):
    """The bytes of a run of samples in the named format."""
    bits, ending = re.search(r"(\d+)(p|Packed|)$", name).groups()
    bits = int(bits)
    lowest_first = [f"{int(sample):016b}"[::-1] for sample in np.ravel(samples)]
    if ending == "p":
        stream = "".join(sample[:bits] for sample in lowest_first)
    elif ending == "Packed" and name.startswith(("Mono", "Bayer")):
        low = bits - 8
        stream = ""
        for first, second in zip(lowest_first[::2], [*lowest_first[1::2], None], strict=False):
            stream += first[low:bits] + first[:low].ljust(4, "0")
            if second:
                stream += second[:low].ljust(4, "0") + second[low:bits]
    else:
        stream = "".join(sample[: 8 if bits == 8 else 16] for sample in lowest_first)
    return bytes(int(stream[at : at + 8][::-1], 2) for at in range(0, len(stream), 8))
