"""What a scene is like. Everything is drawn at once, within the limits of what a person could follow by eye."""

import math
from dataclasses import dataclass

import numpy as np

WORM_SHAPES = {"crawling": 0.46, "stout": 0.18, "swimming": 0.18, "folding": 0.18}
OTHER_SHAPES = {"oval": 0.2, "round": 0.08, "ant": 0.3, "fly": 0.14, "mouse": 0.14, "fish": 0.14}
WIDTHS_BL = {
    "crawling": (0.06, 0.1),
    "stout": (0.15, 0.24),
    "swimming": (0.06, 0.1),
    "folding": (0.06, 0.09),
    "oval": (0.3, 0.6),
    "round": (0.85, 1.0),
    "ant": (0.25, 0.33),
    "fly": (0.33, 0.42),
    "mouse": (0.38, 0.5),
    "fish": (0.17, 0.24),
}
SHORTEST_PX = {"stout": 24, "folding": 36, "swimming": 20, "crawling": 15, "mouse": 24, "fish": 16, "fly": 12}
"""Other shapes can be recognised from 8 px."""
THINNEST_PX = 1.7
MOST_COVERED = 0.09
"""The squares of the animals' lengths add up to no more than this share of the picture."""
LEAST_CONTRAST_IN_NOISE = 7
LEAST_CONTRAST_IN_TEXTURE = 4
FAINT = 30
"""Below this contrast in grey levels, strong compression would wipe an animal out."""
FASTEST_BL_A_FRAME = {True: 0.15, False: 0.6}
"""For worms, and for other animals."""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    seed: int
    width: int
    height: int
    fps: int
    frames: int

    shape: str
    lengths_px: tuple[float, ...]
    width_bl: float
    is_textured: bool
    is_counted: bool
    """Whether the user gives the number of animals."""
    speed_bl_s: float
    habit: str
    """`busy`, `resting` in bouts, `late` to start, or `visiting` a view that is often empty."""

    polarity: str
    contrast: float
    level: float
    """The background's brightness, in grey levels."""
    is_colour: bool
    texture: float
    """The standard deviation of the background's pattern."""
    specks: int
    rim: str
    """`none`, `round` or `square`."""
    reflection: float
    """The contrast of an animal's mirror image in the rim, as a share of its own."""
    shadow: float

    unevenness: float
    flicker: float
    light_change: str
    """`none`, `drift` or `step`."""
    shake_px: float
    cover: str
    """What hides the arena for a while: `none`, `dark`, `lid` or `clutter`."""
    blur_px: float
    noise: float
    crf: int

    @property
    def is_worm(self):
        return self.shape in WORM_SHAPES

    @property
    def animal(self):
        """What the user tells rigtrack that the animals are."""
        if self.is_worm:
            return "worm"
        return "ant" if self.shape == "ant" else "blob"

    @property
    def count(self):
        return len(self.lengths_px) if self.is_counted else None

    def random(self, purpose):
        """A generator for one part of the scene, so that a change to that part leaves the others as they were."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def __str__(self):
        features = {
            "counted": self.is_counted,
            "textured": self.is_textured,
            f"pattern {self.texture:.0f}": self.texture >= 1,
            f"{self.specks} specks": self.specks,
            f"{self.rim} rim": self.rim != "none",
            "reflection": self.reflection,
            "shadow": self.shadow,
            "flicker": self.flicker,
            f"light {self.light_change}": self.light_change != "none",
            "shake": self.shake_px,
            f"cover {self.cover}": self.cover != "none",
        }
        return (
            f"{len(self.lengths_px)} {self.shape} of {min(self.lengths_px):.0f}-{max(self.lengths_px):.0f} px, "
            f"{self.habit}, {self.polarity} by {self.contrast:.0f} on {self.level:.0f}, noise {self.noise:.1f}, "
            f"crf {self.crf}, {self.fps} Hz, " + ", ".join(name for name, is_there in features.items() if is_there)
        )


def recipe_of(seed):
    rng = np.random.default_rng(seed)
    is_worm = rng.random() < 0.4
    shape = _one_of(rng, WORM_SHAPES if is_worm else OTHER_SHAPES)
    width = int(rng.choice([256, 320, 400, 480]))
    height = int(width * rng.choice([0.75, 1.0]))
    lengths_px = _lengths_px(rng, shape, width, height)
    fps = int(rng.choice([3, 5, 10, 15, 30] if is_worm else [5, 10, 15, 30, 60]))
    if shape == "swimming":
        fps = max(fps, 10)

    travels = shape not in ("swimming", "folding")
    habit = _one_of(rng, {"busy": 0.35, "resting": 0.3, "late": 0.17, "visiting": 0.18 if travels else 0})
    speed_bl_s = _log_uniform(rng, 0.15, 0.8) if is_worm else _log_uniform(rng, 1, 6)
    if habit == "visiting":
        speed_bl_s *= 2
    rim = "none" if habit == "visiting" else _one_of(rng, {"none": 0.45, "round": 0.3, "square": 0.25})

    polarity = _one_of(rng, {"dark": 0.62, "bright": 0.3, "colour": 0 if is_worm else 0.1})
    level = rng.uniform(8, 100) if polarity == "bright" else rng.uniform(100, 205)
    contrast = min(_log_uniform(rng, 13, 150), 0.85 * level if polarity == "dark" else math.inf)
    if polarity == "colour":
        contrast = rng.uniform(25, 60)
    most_texture = min(contrast / LEAST_CONTRAST_IN_TEXTURE, level / 4)
    return Recipe(
        seed=seed,
        width=width,
        height=height,
        fps=fps,
        frames=int(np.clip(fps * rng.uniform(10, 30), 120, 360)),
        shape=shape,
        lengths_px=lengths_px,
        width_bl=max(rng.uniform(*WIDTHS_BL[shape]), THINNEST_PX / min(lengths_px)),
        is_textured=rng.random() < (0.7 if shape == "stout" else 0.25),
        is_counted=habit != "visiting" and rng.random() < 0.5,
        speed_bl_s=min(speed_bl_s, FASTEST_BL_A_FRAME[is_worm] * fps),
        habit=habit,
        polarity=polarity,
        contrast=contrast,
        level=level,
        is_colour=polarity == "colour" or rng.random() < 0.15,
        texture=_sometimes(rng, 0.45, 0.2, 1) * most_texture * (0.5 if is_worm else 1),
        specks=int(_sometimes(rng, 0.65, 0.2, 1) ** 3 * 120),
        rim=rim,
        reflection=_sometimes(rng, 0.6, 0.2, 0.4) if rim != "none" and not is_worm else 0.0,
        shadow=_sometimes(rng, 0.25, 0.1, 0.3) if polarity == "dark" and not is_worm else 0.0,
        unevenness=rng.uniform(0, 0.4),
        flicker=_sometimes(rng, 0.3, 0.005, 0.04),
        light_change=_one_of(rng, {"none": 0.7, "drift": 0.2, "step": 0.1}),
        shake_px=_sometimes(rng, 0.08, 0.1, 0.5),
        cover=_one_of(rng, {"none": 0.88, "dark": 0.03, "lid": 0.03, "clutter": 0.06}),
        blur_px=rng.uniform(0.3, 0.5 + min(lengths_px) / 80),
        noise=min(_log_uniform(rng, 0.7, 7), contrast / LEAST_CONTRAST_IN_NOISE),
        crf=int(rng.integers(10, 19 if contrast < FAINT else 29)),
    )


def _lengths_px(rng, shape, width, height):
    """One length for each animal. In a quarter of the groups, the largest is two to three times the smallest."""
    shortest_px = SHORTEST_PX.get(shape, 8)
    longest_px = min(width, height) / (2.8 if shape in WORM_SHAPES else 4.5)
    wanted = int(_one_of(rng, {1: 0.35, 2: 0.15, 3: 0.1, 5: 0.15, 10: 0.15, 30: 0.1}))
    room_px = math.sqrt(MOST_COVERED * width * height / wanted)
    length_px = _log_uniform(rng, shortest_px, max(min(longest_px, 1.5 * room_px), shortest_px))
    lengths_px = length_px * rng.uniform(1, 1.2, wanted)
    if wanted > 1 and rng.random() < 0.25:
        lengths_px[: max(1, wanted // 3)] *= rng.uniform(2, 3)
    lengths_px = np.minimum(rng.permutation(lengths_px), 1.2 * longest_px)
    fits = np.cumsum(lengths_px**2) <= MOST_COVERED * width * height * (2 if shape in WORM_SHAPES else 1)
    return tuple(lengths_px[: max(1, fits.sum())].tolist())


def _one_of(rng, weights):
    chances = np.array(list(weights.values()), float)
    return list(weights)[rng.choice(len(weights), p=chances / chances.sum())]


def _log_uniform(rng, least, most):
    return math.exp(rng.uniform(math.log(least), math.log(most)))


def _sometimes(rng, chance, least, most):
    """A number between the limits with this chance, and else zero."""
    value = rng.uniform(least, most)
    return value if rng.random() < chance else 0.0
