"""Films that are cut short, damaged or lack frames are named as such, and whole ones are not."""

import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
import tifffile
from film import numbered_picture, read_film, write_video

from rigtrack.acquisition.files.opening import open_file
from rigtrack.core.config.cameras import FileSettings
from rigtrack.core.errors import RigtrackError
from rigtrack.core.video.gaps import frame_numbers, picture_numbers

H264 = {"codec": "libx264", "pixel_format": "yuv420p", "g": "15", "sc_threshold": "0"}
MJPEG = {"codec": "mjpeg", "pixel_format": "yuvj420p"}
KINDS = {
    "h264.mp4": H264 | {"muxing": {"movflags": "faststart"}},
    "fragments.mp4": H264 | {"muxing": {"movflags": "frag_keyframe+empty_moov"}},
    "mjpeg.mov": MJPEG | {"muxing": {"movflags": "faststart"}},
    "h264.mkv": H264,
    "streamed.mkv": H264 | {"muxing": {"live": "1"}},
    "ffv1.mkv": {"level": "3", "g": "1"},
    "vp8.webm": {"codec": "libvpx", "pixel_format": "yuv420p", "g": "15", "b": "1M", "cpu-used": "8"},
    "vp8.ogv": {
        "codec": "libvpx",
        "pixel_format": "yuv420p",
        "b": "1M",
        "cpu-used": "8",
        "muxing": {"page_duration": "1"},
    },
    "h264.avi": H264,
    "mjpeg.avi": MJPEG,
    "mpeg4.avi": {"codec": "mpeg4", "pixel_format": "yuv420p", "b": "1M"},
    "raw.avi": {"codec": "rawvideo"},
    "h264.ts": H264,
    "h264.flv": H264,
    "wmv2.wmv": {"codec": "wmv2", "pixel_format": "yuv420p", "b": "1M"},
}
WITH_HOLE = [*range(60), *range(150, 240)]


def save(path, numbers=range(90), **options):
    options = KINDS.get(path.name, H264) | options
    return write_video(path, map(numbered_picture, numbers), numbers=numbers, **options)


def opened(path, fps=None):
    return open_file(FileSettings(path=path, fps=fps))


def true_rows(numbers, fps=30):
    return [(number, pytest.approx(number / fps, abs=0.002), number) for number in numbers]


def cut(path, size):
    path.write_bytes(path.read_bytes()[:size])
    return path


def spoil(path, start, junk):
    content = path.read_bytes()
    path.write_bytes(content[:start] + junk + content[start + len(junk) :])


def packets(path):
    with av.open(path) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def assert_whole(source, count):
    rows, error = read_film(source)
    assert ([row[0] for row in rows], error, source.losses) == (list(range(count)), None, [])


@pytest.mark.parametrize("name", KINDS)
def test_a_whole_video_passes_and_one_that_is_cut_gives_its_true_frames_and_an_error(tmp_path, name):
    path = save(tmp_path / name)
    source = opened(path)
    assert (read_film(source), source.losses) == ((true_rows(range(90)), None), [])
    start, size = packets(path)[-1]
    for kept_bytes, least, most in ((start + size // 2 + 1, 70, 89), (start // 2 + 1, 25, 55)):
        rows, error = read_film(opened(cut(path, kept_bytes)))
        assert "cut short" in str(error)
        assert least <= len(rows) <= most
        assert rows == true_rows(row[0] for row in rows)


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "mjpeg.avi", "raw.avi"])
def test_a_cut_between_two_frames_is_noticed_and_so_is_a_copy_whose_second_half_is_still_zeros(tmp_path, name):
    path = save(tmp_path / name)
    start, size = packets(path)[44]
    spoil(path, start + size, bytes(path.stat().st_size - start - size))
    assert "cut short" in str(read_film(opened(path))[1])
    assert "is cut short: its frames stop at 1." in str(read_film(opened(cut(path, start + size)))[1])


def test_an_mp4_that_has_lost_its_index_is_called_cut_short(tmp_path):
    path = save(tmp_path / "plain.mp4")
    with pytest.raises(RigtrackError, match="is cut short, and has lost the index"):
        opened(cut(path, path.stat().st_size // 2))


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "ffv1.mkv", "h264.avi", "mjpeg.avi", "mpeg4.avi", "h264.ts"])
@pytest.mark.parametrize("length", [300, 9000])
def test_damage_in_the_middle_costs_only_nearby_frames_and_gives_no_wrong_one(tmp_path, name, length):
    path = save(tmp_path / name)
    start, size = packets(path)[31]
    spoil(path, start + size // 3, bytes(length))
    source = opened(path)
    rows, error = read_film(source)
    numbers = [row[0] for row in rows]
    assert (error, rows) == (None, true_rows(numbers))
    assert {*range(12), *range(75, 90)} <= set(numbers) < set(range(90))
    assert source.losses


def test_damage_at_the_start_is_named(tmp_path):
    path = save(tmp_path / "mjpeg.avi")
    for start, size in packets(path)[:3]:
        spoil(path, start, bytes(size))
    source = opened(path)
    assert [row[2] for row in read_film(source)[0]] == list(range(3, 90))
    assert source.losses[0].startswith("The first 3 of the frames")


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "h264.avi", "mjpeg.avi", "h264.ts", "wmv2.wmv"])
@pytest.mark.parametrize("fps", [None, 300])
def test_frames_after_a_hole_keep_their_numbers_and_times(tmp_path, name, fps):
    source = opened(save(tmp_path / name, WITH_HOLE), fps)
    assert read_film(source) == (true_rows(WITH_HOLE, fps or 30), None)
    assert source.losses == [f"{name} lacks frames 60 to 149."]
    assert source.info.fps == pytest.approx(fps or 30, rel=0.001)


RNG = np.random.default_rng(0)
VARYING_MS = {
    "slows down in dim light": [33] * 60 + [67] * 20 + [100] * 20 + [33] * 40,
    "jitters": RNG.uniform(20, 47, 140),
    "is stamped on arrival": np.diff(np.arange(141) * 33.3 + 28 * (np.arange(141) % 37 == 20)),
    "drifts": np.linspace(20, 90, 140),
    "alternates": [33, 50] * 70,
    "has no rate": RNG.uniform(10, 200, 140),
}


@pytest.mark.parametrize("kind", VARYING_MS)
def test_a_varying_rate_is_no_loss_but_a_hole_in_it_is(tmp_path, kind):
    times_ms = np.append(0, np.cumsum(VARYING_MS[kind])).round().astype(int)
    for name in ("a.mp4", "a.mkv"):
        path = write_video(tmp_path / name, map(numbered_picture, range(141)), times_ms=times_ms.tolist(), **H264)
        assert_whole(opened(path), 141)
    numbers = frame_numbers(np.delete(times_ms, range(10, 40)))
    assert np.flatnonzero(np.diff(numbers) > 1).tolist() == [9]
    assert numbers[10] == pytest.approx(40, rel=0.5)


@pytest.mark.parametrize("share_lost", [0.01, 0.2, 0.66])
def test_frames_that_are_lost_at_random_are_counted(share_lost):
    kept = np.flatnonzero(np.random.default_rng(1).random(3000) >= share_lost)
    assert frame_numbers((kept * 1000 / 30).round()).tolist() == (kept - kept[0]).tolist()


def test_a_wild_timestamp_is_refused_before_it_fills_the_memory():
    with pytest.raises(RigtrackError, match="jump over"):
        frame_numbers(np.append(np.arange(50), 1e12 + np.arange(50)))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.flv", "a.ts"])
def test_sound_that_outlasts_the_pictures_is_no_loss(tmp_path, name):
    def add_sound(video):
        sound = video.container.add_stream("mp3", 44100)
        silence = av.AudioFrame.from_ndarray(np.zeros((2, 6 * 44100), np.float32), "fltp", "stereo")
        silence.sample_rate, silence.pts = 44100, 0
        video.container.mux([*sound.encode(silence), *sound.encode()])

    assert_whole(opened(save(tmp_path / name, prepare=add_sound)), 90)


@pytest.mark.parametrize("name", ["trimmed.mp4", "trimmed.mkv"])
def test_a_film_that_was_trimmed_without_encoding_is_whole(tmp_path, name):
    """An MP4 gets an edit list that hides its first frames, and both end on a frame whose B-frames were left out."""
    hidden = 5 if name.endswith("mp4") else 0
    original = save(tmp_path / "a.mp4", bf="3", b_strategy="0")
    with av.open(original) as source, av.open(tmp_path / name, "w") as trimmed:
        stream = trimmed.add_stream_from_template(source.streams.video[0])
        for packet in list(source.demux())[:66]:
            shift = int(Fraction(hidden, 30) / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
            trimmed.mux(packet)
    assert_whole(opened(tmp_path / name), 66 - hidden)


def test_no_real_film_raises_an_alarm(shared_data):
    """Two long films are left out for their time, and are read whole by the trackers' tests."""
    films = [path for path in shared_data.parent.rglob("*") if path.suffix in (".mp4", ".mkv", ".avi", ".cine")]
    assert len(films) > 20
    for path in films:
        if path.name not in ("flies.mp4", "fly_tubes.mp4"):
            source = opened(path)
            numbers = [frame.number for frame in source.frames()]
            source.close()
            assert (path.name, source.losses, numbers) == (path.name, [], list(range(len(numbers))))


def test_a_cine_that_is_cut_short_or_skips_frames_says_so(shared_data, tmp_path):
    content = (shared_data / "highspeed" / "bubbles_12bit.cine").read_bytes()
    path = tmp_path / "film.cine"
    for size, count in ((len(content) // 2, 7), (len(content) - 1000, 14)):
        path.write_bytes(content[:size])
        rows, error = read_film(opened(path))
        assert (len(rows), "cut short" in str(error) or "to its end" in str(error)) == (count, True)
    at = content.index(struct.pack("<IH", 8 + 8 * 15, 1002)) + 8
    stamps = np.frombuffer(content, "<u8", 15, at).copy()
    stamps[10:] += 5 * (stamps[1] - stamps[0])
    path.write_bytes(content[:at] + stamps.tobytes() + content[at + stamps.nbytes :])
    source = opened(path)
    assert [row[0] for row in read_film(source)[0]] == [*range(10), *range(15, 20)]
    assert source.info.fps == pytest.approx(9000, rel=0.002)


@pytest.mark.parametrize(
    "options",
    [{}, {"imagej": True}, {"imagej": True, "truncate": True}, {"compression": "zlib"}, {"bigtiff": True}, None],
)
def test_a_stack_that_is_cut_short_gives_its_true_frames_and_an_error(tmp_path, options):
    path, pictures = tmp_path / "film.tif", [numbered_picture(number) for number in range(20)]
    if options is None:
        cv2.imwritemulti(str(path), pictures)
    else:
        tifffile.imwrite(path, np.array(pictures), **options)
    assert read_film(opened(path, 30)) == (true_rows(range(20)), None)
    size = path.stat().st_size
    for share, count in ((0.975, 19), (0.52, 10)):
        rows, error = read_film(opened(cut(path, int(share * size)), 30))
        assert (rows, "cut short" in str(error)) == (true_rows(range(count)), True)


def save_pictures(folder, numbers, suffix=".png"):
    for number in numbers:
        cv2.imwrite(str(folder / f"cam2_{number + 1}{suffix}"), numbered_picture(number))


def test_numbered_pictures_keep_their_times_after_a_hole(tmp_path):
    save_pictures(tmp_path, WITH_HOLE)
    source = opened(tmp_path, 30)
    assert read_film(source) == (true_rows(WITH_HOLE), None)
    assert source.losses == [f"{tmp_path.name} lacks frames 60 to 149."]


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp", ".pgm"])
def test_a_picture_that_is_cut_short_is_named_and_is_an_error_if_it_is_the_last(tmp_path, suffix):
    save_pictures(tmp_path, range(6), suffix)
    for path in (tmp_path / f"cam2_3{suffix}", tmp_path / f"cam2_6{suffix}"):
        cut(path, path.stat().st_size // 2)
    source = opened(tmp_path, 30)
    rows, error = read_film(source)
    assert (rows, f"cam2_6{suffix} is the last" in str(error)) == (true_rows([0, 1, 3, 4]), True)
    assert source.losses == [f"{tmp_path.name} is damaged, so frames 2, 5 could not be read."]


@pytest.mark.parametrize(
    ("names", "numbers"),
    [
        (["f0", "f5", "f10", "f20"], [0, 1, 2, 4]),
        (["f_000058", "f_000059", "f_000100"], [0, 1, 42]),
        (["day2_7_t233", "day2_8_t267", "day2_11_t367"], [0, 1, 4]),
        (["20240301_115958", "20240301_115959", "20240301_120000", "20240301_120002"], [0, 1, 2, 4]),
        (["20240301235959500", "20240302000000000", "20240302000000500"], [0, 1, 2]),
        (["11-59-58", "11-59-59", "12-00-00"], [0, 1, 2]),
        ([f"t{1_700_000_000_000 + round(n * 33.33)}" for n in (0, 1, 2, 3, 4, 5, 9, 10)], [0, 1, 2, 3, 4, 5, 9, 10]),
        (["a", "b", "c"], [0, 1, 2]),
        (["f1", "f2", "f4", "last"], [0, 1, 3, 4]),
        (["only7"], [0]),
    ],
)
def test_the_counter_is_found_in_names_as_cameras_write_them(names, numbers):
    assert picture_numbers(names).tolist() == numbers


def test_b_frames_that_are_shown_before_the_damaged_frame_that_they_build_on_are_dropped(tmp_path):
    path = save(tmp_path / "a.mp4", bf="3", b_strategy="0")
    start, size = packets(path)[35]  # It holds frame 38, and is stored before frames 35 to 37.
    spoil(path, start + size // 4, np.random.default_rng(0).bytes(size // 2))
    source = opened(path)
    assert read_film(source) == (true_rows([*range(35), *range(45, 90)]), None)
    assert source.losses == ["a.mp4 is damaged, so frames 35 to 44 could not be read."]


def test_a_gif_that_is_cut_short_says_so(tmp_path):
    path = write_video(tmp_path / "a.gif", map(numbered_picture, range(20)), 25, "gif", "gray")
    assert_whole(opened(path), 20)
    assert "is cut short" in str(read_film(opened(cut(path, packets(path)[10][0])))[1])


@pytest.mark.parametrize("name", ["h264.mp4", "mjpeg.avi", "raw.avi"])
def test_the_frame_in_which_a_run_of_zeros_begins_is_dropped_though_it_decodes(tmp_path, name):
    path = save(tmp_path / name)
    start, size = packets(path)[30]
    spoil(path, start + size - 40, bytes(200))
    numbers = [row[0] for row in read_film(opened(path))[0]]
    assert (29 in numbers, 30 in numbers, 45 in numbers) == (True, False, True)


@pytest.mark.parametrize("place", [22, 34, 41, 47])
@pytest.mark.parametrize("junk", [bytes(4000), b"\xde" * 4000], ids=["zeros", "junk"])
def test_frames_keep_their_numbers_after_damage_where_key_frames_do_not_reset_the_decoder(tmp_path, place, junk):
    path = save(tmp_path / "a.mp4", g="20", bf="3", b_strategy="0", x264opts="open-gop=1")
    spoil(path, packets(path)[place][0], junk)
    rows, error = read_film(opened(path))
    assert (rows, error) == (true_rows(row[0] for row in rows), None)
    assert rows[-25:] == true_rows(range(65, 90))
