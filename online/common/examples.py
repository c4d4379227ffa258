"""Animals that the user has pointed at, together with the pictures that show them."""

from typing import NamedTuple

from ...core.image import Image


class PointedAnimal(NamedTuple):
    """The user says that there is an animal at this place in this picture. A click may miss it by a little."""

    image: Image
    x_px: float
    y_px: float
    is_certain: bool = False
    """True in a file, where an example that shows no animal is an error."""
