"""Videos with a known answer, drawn without the product's simulator, and a way to score a tracker on them."""

from concurrent.futures import Executor, Future
from contextlib import closing
from dataclasses import dataclass, field
from fractions import Fraction

import av
import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from rigtrack.core.config.rig import TrackingSettings
from rigtrack.core.errors import RigtrackError
from rigtrack.core.image import Image
from rigtrack.core.tracks import REASON_NAMES, Flag
from rigtrack.online.threshold.tracker import ThresholdTracker

WIDTH = 400
HEIGHT = 300


def circling(x=200, y=150, radius=80, speed=40, phase=0.0):
    """A path is a function from time to x, y and heading, or to None while the animal is away."""

    def at(t):
        angle = phase + speed * t / radius
        return x + radius * np.cos(angle), y + radius * np.sin(angle), angle + np.copysign(np.pi / 2, speed)

    return at


def straight(x, y, heading, speed):
    return lambda t: (x + speed * t * np.cos(heading), y + speed * t * np.sin(heading), heading)


def resting(path, start_s, end_s):
    return lambda t: path(min(t, start_s) + max(t - end_s, 0))


def present(path, start_s, end_s):
    return lambda t: path(t) if start_s <= t < end_s else None


def cluttered_floor(seed=0, level=160):
    rng = np.random.default_rng(seed)
    floor = np.full((HEIGHT, WIDTH), level, np.float32)
    cv2.rectangle(floor, (14, 12), (WIDTH - 15, HEIGHT - 13), level / 2, 4)
    for x, y in rng.integers((25, 25), (WIDTH - 25, HEIGHT - 25), (40, 2)).tolist():
        cv2.circle(floor, (x, y), 1, level * rng.choice((0.5, 1.4)), -1)
    return cv2.GaussianBlur(floor, (0, 0), 0.7)


@dataclass
class Film:
    """Ellipses that follow `paths` over a background, with noise."""

    paths: list = field(default_factory=lambda: [circling()])
    seconds: float = 5
    fps: float = 30
    floor: np.ndarray = field(default_factory=cluttered_floor)
    """Or a function of time."""
    body: object = 60.0
    """A grey level, or red, green and blue."""
    size_px: tuple = (18, 7)
    noise: float = 2.0
    effect: object = None
    """Changes each picture: a function of it and its time."""
    depth: int = 1
    """Multiplies the grey levels."""

    def __len__(self):
        return round(self.seconds * self.fps)

    def truth(self, number):
        return np.array([pose for path in self.paths if (pose := path(number / self.fps))]).reshape(-1, 3)

    def pixels(self, number):
        t = number / self.fps
        picture = (self.floor(t) if callable(self.floor) else self.floor).copy()
        if np.ndim(self.body) and picture.ndim == 2:
            picture = np.dstack([picture] * 3)
        for pose in self.truth(number):
            draw_body(picture, *pose, self.size_px, self.body)
        if self.effect:
            picture = self.effect(picture, t)
        grain = np.empty(picture.shape, np.float32)
        cv2.setRNGSeed(number + 1)
        cv2.randn(grain.reshape(len(grain), -1), 0, self.noise)
        return ((picture + grain).clip(0, 255) * self.depth).round().astype(np.uint8 if self.depth == 1 else np.uint16)

    def image(self, number):
        pixels = self.pixels(number)
        return Image.of_grey(pixels) if pixels.ndim == 2 else Image.of_rgb(pixels)

    def save(self, path, codec="ffv1", pixel_format="gray", times_ms=None, **options):
        return write_video(path, map(self.pixels, range(len(self))), self.fps, codec, pixel_format, times_ms, **options)


def write_video(
    path,
    pictures,
    fps=30,
    codec="ffv1",
    pixel_format="gray",
    times_ms=None,
    *,
    numbers=None,
    prepare=None,
    muxing=None,
    **options,
):
    """Each picture is stamped with its time or its number, if those are given. `prepare` is given the video stream."""
    with av.open(str(path), "w", container_options=muxing) as container:
        stream = container.add_stream(codec, rate=round(fps), options=options)
        stream.pix_fmt = pixel_format
        if times_ms is not None:
            stream.codec_context.time_base = stream.time_base = Fraction(1, 1000)
        for index, pixels in enumerate(pictures):
            if index == 0:
                stream.height, stream.width = pixels.shape[:2]
                if prepare:
                    prepare(stream)
            kind = "rgb24" if pixels.ndim == 3 else "gray" if pixels.itemsize == 1 else "gray16le"
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), kind)
            if times_ms is not None:
                frame.pts = times_ms[index]
                frame.time_base = Fraction(1, 1000)
            if numbers is not None:
                frame.pts = numbers[index]
                frame.time_base = Fraction(1, round(fps))
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def numbered_picture(number):
    """Stripes that spell the number in binary, under noise that gives every frame about as many bytes."""
    stripes = np.repeat(60 + 130 * (number >> np.arange(10) & 1), 16)
    return (stripes + np.random.default_rng(number).normal(0, 8, (96, 160))).clip(0, 255).astype(np.uint8)


def number_in(image):
    """The number of a `numbered_picture`, or None if any part of it is spoilt."""
    blocks = cv2.resize(image.to_rgb()[..., 0], (10, 6), interpolation=cv2.INTER_AREA).astype(int)
    bits = blocks[0] > 125
    return int(bits @ 2 ** np.arange(10)) if np.abs(blocks - (60 + 130 * bits)).max() < 25 else None


def read_film(source):
    """The number, the time and the spelt number of each frame of a film, and the error that ended it, if any did."""
    rows = []
    error = None
    with closing(source):
        try:
            for frame in source.frames():
                rows.append((frame.number, frame.time_s, number_in(frame.image)))
        except RigtrackError as raised:
            error = str(raised)
    return rows, error


def draw_body(picture, x, y, heading, size_px, value):
    """An ellipse, supersampled so that its centroid is exact to a fiftieth of a pixel."""
    reach = int(size_px[0] / 2) + 3
    fine = 8
    left = int(x) - reach
    top = int(y) - reach
    steps = (np.arange(2 * reach * fine) + 0.5) / fine - 0.5
    dx = (left + steps - x)[None]
    dy = (top + steps - y)[:, None]
    along = dx * np.cos(heading) + dy * np.sin(heading)
    across = dy * np.cos(heading) - dx * np.sin(heading)
    inside = (2 * along / size_px[0]) ** 2 + (2 * across / size_px[1]) ** 2 <= 1
    cover = cv2.resize(inside.astype(np.float32), (2 * reach, 2 * reach), interpolation=cv2.INTER_AREA)
    cover = cover[max(-top, 0) :, max(-left, 0) :]
    patch = picture[max(top, 0) : max(top + 2 * reach, 0), max(left, 0) : max(left + 2 * reach, 0)]
    cover = cover[: patch.shape[0], : patch.shape[1]]
    patch += (cover[..., None] if patch.ndim == 3 else cover) * (np.float32(value) - patch)


@dataclass
class SlowJob:
    work: object
    future: Future
    frames_left: int


class SlowWorker(Executor):
    """Finishes each job a few frames after it began. Call `tick` after each frame."""

    DELAY_FRAMES = 6

    def __init__(self, fails=lambda: False):
        self.jobs = []
        self.fails = fails

    def submit(self, work):
        self.jobs.append(SlowJob(work, Future(), self.DELAY_FRAMES))
        return self.jobs[-1].future

    def tick(self):
        for job in self.jobs:
            job.frames_left -= 1
            if job.frames_left != 0:
                continue
            if self.fails():
                job.future.set_exception(MemoryError())
            else:
                job.future.set_result(job.work())


class Run:
    """A film through the tracker: live, from its past alone, or as a file, sampled first and perhaps read twice."""

    def __init__(self, film, live, arenas=(), **settings):
        self.film = film
        self.live = live
        self.tracker = ThresholdTracker(film.image(0).format, TrackingSettings(**settings), arenas)
        if not live:
            self.tracker.prime([film.image(n) for n in np.linspace(0, len(film) - 1, 15).astype(int)])
        self.seen = [self.tracker.step(film.image(n), n / film.fps) for n in range(len(film))]
        self.lessons = () if live else self.tracker.lessons(film.image(len(film) - 1))
        if self.lessons:
            self.tracker = ThresholdTracker(film.image(0).format, TrackingSettings(**settings), arenas)
            self.tracker.teach(self.lessons)
            self.seen = [self.tracker.step(film.image(n), n / film.fps) for n in range(len(film))]
        self.animals = np.concatenate([one.animals for one in self.seen])
        self.tracks = set(self.animals["track"].tolist())
        self.reasons = {REASON_NAMES[code] for one in self.seen for code in one.rejected["reason"]}
        self.events = [event for one in self.seen for event in one.events]

    def matches(self, start_s=None, end_s=np.inf, truth=None):
        """Rows of frame, true animal, error, track and flags. Live, the first second is the preview."""
        if start_s is None:
            start_s = 1.0 if self.live else 0.0
        rows = []
        for number, observation in enumerate(self.seen):
            if start_s <= number / self.film.fps < end_s:
                true = (truth or self.film.truth)(number)
                found = observation.animals
                errors = np.hypot(true[:, :1] - found["x_px"], true[:, 1:2] - found["y_px"])
                pairs = dict(zip(*linear_sum_assignment(errors), strict=True))
                for index in range(len(true)):
                    other = pairs.get(index)
                    if other is None:
                        rows.append((number, index, np.inf, -1, 0))
                    else:
                        rows.append((number, index, errors[index, other], found["track"][other], found["flags"][other]))
        return np.array(rows)

    def share_within(self, radius_px, **when):
        return np.mean(self.matches(**when)[:, 2] <= radius_px)

    def switches(self):
        """How often a true animal changes its track, leaving out the frames in which it touches another."""
        rows = self.matches()
        rows = rows[np.isfinite(rows[:, 2]) & (rows[:, 4].astype(int) & Flag.TOUCHING == 0)]
        return sum(np.count_nonzero(np.diff(rows[rows[:, 1] == animal, 3])) for animal in set(rows[:, 1]))
