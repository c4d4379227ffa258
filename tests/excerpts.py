"""Short pieces of real footage, for tests of a command and not of its accuracy."""

from itertools import islice

import av
from film import write_video


def excerpt(source, path, frames):
    """Write a video's first frames to `path`, in grey, and return that."""
    with av.open(source) as container:
        fps = container.streams.video[0].average_rate
        pictures = [frame.to_ndarray(format="gray") for frame in islice(container.decode(video=0), frames)]
    height, width = (side - side % 2 for side in pictures[0].shape)  # H.264 needs even sides.
    even = [picture[:height, :width].copy() for picture in pictures]
    return write_video(path, even, fps, "libx264", "yuv420p", preset="ultrafast", crf="12")
