from contextlib import closing
from fractions import Fraction

import av
import av.filter
import numpy as np
import pytest
from film import Film, cluttered_floor

from rigtrack.acquisition.files.video_file import VideoFile
from rigtrack.core.config.cameras import FileSettings
from rigtrack.core.errors import RigtrackError
from rigtrack.core.video.decoding import to_image

FILM = Film(seconds=1, noise=0)


def read(path, fps=None):
    with closing(VideoFile(FileSettings(path=path, fps=fps))) as video:
        return list(video.frames())


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.avi", "libx264", "yuv420p"),
        ("a.ts", "libx264", "yuv422p10le"),
        ("a.avi", "mjpeg", "yuvj422p"),
        ("a.avi", "rawvideo", "bgr24"),
        ("a.avi", "rawvideo", "yuyv422"),
        ("a.mov", "png", "rgb48be"),
        ("a.mkv", "ffv1", "bgr0"),
        ("http: é #1 %d.mkv", "ffv1", "yuv444p"),
    ],
)
def test_any_format_gives_the_films_colours_and_times(tmp_path, name, codec, pixels):
    floor = cluttered_floor()[:298, :394]
    floor[0, 0] = 255
    film = Film(seconds=1, noise=0, floor=floor, body=(200, 90, 40))
    frames = read(film.save(tmp_path / f"film.{name.rpartition('.')[2]}", codec, pixels).rename(tmp_path / name))
    assert [frame.number for frame in frames] == list(range(30))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(30) / 30, abs=1e-3)
    for number in (0, 13, 29):
        x, y = film.truth(number)[0, :2].round().astype(int)
        rgb = frames[number].image.to_rgb()
        assert rgb.shape == (298, 394, 3)
        assert rgb[y, x].tolist() == pytest.approx((200, 90, 40), abs=25)


def test_sixteen_bits_arrive_whole(tmp_path):
    film = Film(seconds=0.2, depth=200)
    frames = read(film.save(tmp_path / "deep.mkv", pixel_format="gray16le"))
    assert np.array_equal(frames[3].image.planes[0], film.pixels(3))


def test_a_picture_stored_bottom_up_is_the_right_way_up():
    pixels, graph = FILM.pixels(0), av.filter.Graph()
    source = graph.add_buffer(width=400, height=300, format="gray", time_base=Fraction(1, 30))
    graph.link_nodes(source, graph.add("vflip"), graph.add("buffersink")).configure()
    graph.push(av.VideoFrame.from_ndarray(pixels[::-1].copy(), "gray"))
    picture = graph.pull()
    assert picture.planes[0].line_size < 0
    assert np.array_equal(to_image(picture).planes[0], pixels)


def test_uneven_timestamps_are_the_files_own(tmp_path):
    times_ms = 500 + np.cumsum(np.random.default_rng(0).integers(20, 200, 30))
    frames = read(FILM.save(tmp_path / "uneven.mkv", times_ms=times_ms.tolist()))
    assert [frame.time_s for frame in frames] == pytest.approx((times_ms - times_ms[0]) / 1000)


@pytest.mark.parametrize(
    ("name", "codec", "pixels"), [("a.h264", "libx264", "yuv420p"), ("a.mjpeg", "mjpeg", "yuvj420p")]
)
def test_a_file_without_timestamps_needs_a_rate(tmp_path, name, codec, pixels):
    path = FILM.save(tmp_path / name, codec, pixels)
    with pytest.raises(RigtrackError, match=r"no timestamps.*--fps"):
        read(path)
    assert [frame.time_s for frame in read(path, fps=200)] == pytest.approx(np.arange(30) / 200)


def test_a_damaged_frame_leaves_a_gap_and_the_rest_their_numbers(tmp_path):
    path = FILM.save(tmp_path / "a.avi", "mjpeg", "yuvj420p")
    with av.open(path) as container:
        start, size = [(packet.pos, packet.size) for packet in container.demux()][10]
    content = bytearray(path.read_bytes())
    content[start : start + size] = bytes(size)
    path.write_bytes(content)
    frames = read(path)
    assert [frame.number for frame in frames] == [*range(10), *range(11, 30)]
    assert frames[10].time_s == pytest.approx(11 / 30)


@pytest.mark.parametrize("key_interval", ["5", "1000"])
def test_samples_span_the_file(tmp_path, key_interval):
    film = Film([], seconds=5, noise=0, effect=lambda picture, t: picture * 0 + 20 + 40 * t)
    path = film.save(tmp_path / "a.mp4", "libx264", "yuv420p", g=key_interval, sc_threshold="0")
    levels = [image.to_rgb().mean() for image in VideoFile(FileSettings(path=path)).sample(15)]
    assert len(levels) >= 12
    assert min(levels) < 25
    assert max(levels) > 200


@pytest.mark.parametrize("content", [None, b"", b"frame,x\n1,2\n"])
def test_what_is_no_video_is_refused(tmp_path, content):
    if content is not None:
        (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(RigtrackError, match="Cannot open"):
        read(tmp_path / "a.mp4")
