from contextlib import closing

import cv2
import numpy as np
import pytest
import tifffile

from rigtrack.acquisition.files.opening import open_file
from rigtrack.core.config.cameras import FileSettings
from rigtrack.core.errors import RigtrackError

STACK = (np.arange(12)[:, None, None] * 300 + np.arange(20 * 24).reshape(20, 24)).astype(np.uint16)


def read(path, fps=None):
    with closing(open_file(FileSettings(path=path, fps=fps))) as source:
        assert source.sample(3)
        return source.info, [frame._replace(image=frame.image.copy()) for frame in source.frames()]


def test_a_cine_has_the_times_and_the_depth_of_its_sensor(shared_data):
    """Its header says 90,000 Hz, but it was saved with every tenth frame."""
    info, frames = read(shared_data / "highspeed" / "bubbles_12bit.cine")
    assert (len(frames), info.format.bits, info.fps) == (15, 12, pytest.approx(9000, rel=0.001))
    assert np.diff([frame.time_s for frame in frames]) == pytest.approx(1 / 9000, rel=0.002)
    assert frames[0].image.planes[0].max() == 48459 >> 4
    info, (frame,) = read(shared_data / "highspeed" / "chart_bayer.cine")
    assert (info.format.bits, info.format.colour, info.fps) == (10, True, 25)
    assert 300 < frame.image.planes[0].max() < 1024


def test_every_page_of_a_real_stack_is_a_frame(shared_data):
    _, frames = read(shared_data / "highspeed" / "particles_16bit.tif", 10)
    assert np.array_equal(
        [frame.image.planes[0] for frame in frames], tifffile.imread(shared_data / "highspeed" / "particles_16bit.tif")
    )


@pytest.mark.parametrize("options", [{}, {"truncate": True}, {"byteorder": ">"}, {"compression": "lzw"}])
def test_a_stack_from_imagej_has_its_own_rate(tmp_path, options):
    tifffile.imwrite(tmp_path / "film.TIF", STACK, imagej=True, metadata={"axes": "TYX", "finterval": 0.25}, **options)
    info, frames = read(tmp_path / "film.TIF")
    assert (info.clock, frames[-1].time_s) == ("file", 2.75)
    assert np.array_equal([frame.image.planes[0] for frame in frames], STACK)


def test_a_folder_is_read_in_natural_order_and_a_bad_picture_is_dropped(tmp_path):
    for number, picture in enumerate(STACK):
        cv2.imencode(".png", picture)[1].tofile(tmp_path / f"{'Wü' if number % 2 else 'wü'}_{number}.png")
    for name in ("Wü_5.png", "._wü_0.png", "notes.txt"):
        (tmp_path / name).write_text("not a picture")
    _, frames = read(tmp_path, 4)
    assert [(frame.number, frame.image.planes[0][0, 0] // 300) for frame in frames] == [
        (n, n) for n in range(12) if n != 5
    ]


def test_what_is_no_one_film_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "plain.tif", STACK)
    tifffile.imwrite(tmp_path / "two.tif", STACK.reshape(6, 2, 20, 24), imagej=True, metadata={"axes": "TCYX"})
    tifffile.imwrite(tmp_path / "float.tif", STACK.astype("f4"))
    (tmp_path / "stray.png").touch()
    (tmp_path / "empty").mkdir()
    for name, fps, message in [
        ("plain.tif", None, "no timestamps"), ("two.tif", 1, "axes TCYX"), ("float.tif", 1, "8 or 16 bits"),
        ("none.tif", 1, "Cannot open"), (".", 1, "several kinds"), ("empty", 1, "no pictures"),
    ]:  # fmt: skip
        with pytest.raises(RigtrackError, match=message):
            read(tmp_path / name, fps)
