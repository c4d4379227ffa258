"""GenICam's pixel formats, as pictures."""

import re
from typing import Any

import cv2
import numpy as np

from ...core.errors import RigtrackError
from ...core.image import Image

_FORMAT = re.compile(r"(Mono|Bayer(?:RG|GR|GB|BG)|RGBa?|BGRa?)(8|10|12|14|16)(?:p|Packed)?")
_TO_RGB = {
    "BGR": cv2.COLOR_BGR2RGB,
    "RGBa": cv2.COLOR_RGBA2RGB,
    "BGRa": cv2.COLOR_BGRA2RGB,
    # GenICam names a mosaic by its first two pixels. OpenCV's two-letter names start one row and column further in.
    "BayerRG": cv2.COLOR_BayerRGGB2RGB,
    "BayerGR": cv2.COLOR_BayerGRBG2RGB,
    "BayerGB": cv2.COLOR_BayerGBRG2RGB,
    "BayerBG": cv2.COLOR_BayerBGGR2RGB,
}


def parse_format(name: str) -> tuple[str, int]:
    """Split a pixel format's name into its family, such as Mono or BayerRG, and its bit depth."""
    parts = _FORMAT.fullmatch(name)
    if parts is None:
        raise RigtrackError(
            f"The camera sends {name} pixels. Set camera.pixel_format to a Mono, Bayer, RGB or BGR format of 8 to 16 "
            "bits."
        )
    return parts[1], int(parts[2])


def to_image(component: Any) -> Image:
    """Convert one of harvesters' components, in which packed formats are already unpacked. Rows may be padded."""
    family, bits = parse_format(component.data_format)
    channels = len(family) if family.startswith(("RGB", "BGR")) else 1  # Such a name has a letter for each.
    pixels: np.ndarray = component.data.reshape(component.height, -1)[:, : component.width * channels]
    if family == "Mono":
        return Image.of_grey(pixels, bits)
    pixels = pixels.reshape(component.height, component.width, channels)
    rgb = cv2.cvtColor(pixels, _TO_RGB[family]) if family in _TO_RGB else pixels
    return Image.of_rgb(rgb, bits)
