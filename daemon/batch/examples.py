"""Fetching the frames of a file in which the user has pointed at animals."""

from collections.abc import Sequence
from contextlib import closing

from ...acquisition.files.opening import open_file
from ...core.config.cameras import FileSettings
from ...core.config.examples import Example
from ...core.errors import RigtrackError
from ...online.common.examples import PointedAnimal


def pointed_animals(file: FileSettings, examples: Sequence[Example]) -> list[PointedAnimal]:
    """Each example with its frame, or with the next one if that is damaged. The file is read up to the last of them."""
    waiting = sorted(examples, key=lambda example: example.frame)
    pointed: list[PointedAnimal] = []
    if not waiting:
        return pointed
    last_number = 0
    with closing(open_file(file)) as video:
        for frame in video.frames():
            last_number = frame.number
            due = [example for example in waiting if example.frame <= frame.number]
            if due:
                image = frame.image.copy()
                pointed += [PointedAnimal(image, example.x_px, example.y_px, is_certain=True) for example in due]
                waiting = waiting[len(due) :]
            if not waiting:
                return pointed
    raise RigtrackError(
        f"An example is in frame {waiting[0].frame:,}, but the last frame of {file.path.name} is {last_number:,}. "
        "Give the example as X,Y,FRAME, counting frames from 0."
    )
