"""Train and export the top-down model of `rigtrack demo ant --keypoints`, on the simulator's frames and true keypoints.

It takes about a quarter of an hour on 2 cores. In an environment of its own, since it needs torch:

    pip install . 'sleap-nn[export]==0.3.5'
    python training/simulated_ant.py
"""

import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import sleap_io as sio
from sleap_nn.train import train

from rigtrack.acquisition.simulated import SimulatedCamera
from rigtrack.acquisition.simulation.ant_scene import KEYPOINTS
from rigtrack.core.config.cameras import SimulatedSettings

TARGET = Path(__file__).resolve().parents[1] / "online" / "keypoints" / "simulated_ant"
TILE_PX = 192
TILES_PER_SEED = 36
WALL_CHANCE = 0.55
WALL_REACH_PX = 70
"""Most tiles lie across a wall or a corner, since those look most like an ant."""
BODY_REACH_PX = 4
"""An ant shows in a tile if one of its keypoints is within this of it."""
CROP_PX = 48
CROP_SHIFT_PX = 1.0
"""sleap-nn 0.3.5 crops twice for an instance network, each time moving the picture half a pixel off its labels."""
UNET = {"in_channels": 1, "filters": 12, "filters_rate": 1.5, "max_stride": 8, "output_stride": 2}


def tile_corner(camera: SimulatedCamera, rng: np.random.Generator) -> np.ndarray:
    """The left and top of a random tile of the camera's frame."""
    walls_by_axis = camera.info.arenas[0].outline_px()[[0, 2]].T
    middle = []
    for walls in walls_by_axis:
        if rng.random() < WALL_CHANCE:
            middle.append(rng.choice(walls) + rng.uniform(-WALL_REACH_PX, WALL_REACH_PX))
        else:
            middle.append(rng.uniform(*walls))
    last_corner = (camera.info.format.width - TILE_PX, camera.info.format.height - TILE_PX)
    return np.clip(np.subtract(middle, TILE_PX / 2), 0, last_corner).astype(int)


def label_tiles(name: str, seeds: range, shift_px: float) -> str:
    """Save labelled tiles of frames at about the demo's scale, and return the name of their SLEAP file.

    They show walls, dust and reflections, and some ants touch. A tile that cuts through an ant is left out.
    """
    skeleton = sio.Skeleton(list(KEYPOINTS), [KEYPOINTS[:2], KEYPOINTS[1:]])
    rng = np.random.default_rng(seeds[0])
    paths = []
    poses = []
    for seed in seeds:
        zoom = rng.uniform(0.85, 1.2)
        settings = SimulatedSettings(
            width=round(1280 * zoom), height=round(720 * zoom), fps=1, seed=seed, noise=rng.uniform(1, 4)
        )
        camera = SimulatedCamera(settings, count=40, paced=False)
        for frame in islice(camera.frames(), TILES_PER_SEED):
            left, top = tile_corner(camera, rng)
            points = camera.scene.true_keypoints_px - (left, top)
            inside_px = np.minimum(points, TILE_PX - 1 - points)
            is_whole = (inside_px >= 0).all(axis=(1, 2))
            is_shown = (inside_px > -BODY_REACH_PX).all(axis=2).any(axis=1)
            if is_whole.any() and (is_whole == is_shown).all():
                paths.append(f"{name}{len(paths):04}.png")
                poses.append(points[is_whole])
                tile = frame.image.planes[0][top : top + TILE_PX, left : left + TILE_PX]
                cv2.imwrite(paths[-1], cv2.convertScaleAbs(tile, alpha=rng.uniform(0.8, 1.15)))
    video = sio.Video.from_filename(paths, grayscale=True)
    frames = [
        sio.LabeledFrame(video, index, [sio.Instance.from_numpy(pose + shift_px, skeleton) for pose in own])
        for index, own in enumerate(poses)
    ]
    sio.Labels(frames).save(f"{name}.slp")
    return f"{name}.slp"


def labelled(name: str, shift_px: float) -> dict[str, list[str]]:
    """The arguments of `train` that name a fresh training and validation set."""
    return {
        "train_labels_path": [label_tiles(f"{name}_train", range(1000, 1080), shift_px)],
        "val_labels_path": [label_tiles(f"{name}_validation", range(2000, 2004), shift_px)],
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work, chdir(work):  # Relative paths keep this machine's out of the export.
        shared = {
            "data_pipeline_fw": "torch_dataset_cache_img_memory",
            "backbone_config": {"unet": UNET},
            "batch_size": 8,
            "learning_rate": 2e-3,
            "lr_scheduler": {"step_lr": {"step_size": 11, "gamma": 0.3}},
            "early_stopping": False,
            "max_epochs": 28,
            "seed": 0,
            "save_ckpt": True,
            "ckpt_dir": "models",
            "enable_progress_bar": False,
        }
        maps = {"anchor_part": "thorax", "output_stride": 2}
        head = {"centroid": {"confmaps": maps | {"sigma": 1.5}}}
        train(
            run_name="centroid",
            scale=0.5,
            head_configs=head,
            use_augmentations_train=False,
            **labelled("centroid", 0),
            **shared,
        )
        # Without jitter, the network would take the middle of any crop for the thorax.
        jitter = {"rotation_p": 0, "scale_p": 0, "translate_width": 0.06, "translate_height": 0.06, "translate_p": 1}
        head = {"centered_instance": {"confmaps": maps | {"sigma": 1.25}}}
        train(
            run_name="instance",
            crop_size=CROP_PX,
            head_configs=head,
            use_augmentations_train=True,
            geometry_aug=jitter,
            **labelled("instance", CROP_SHIFT_PX),
            **shared,
        )
        options = "--input-height", "720", "--input-width", "1280", "--peak-threshold", "0.3"
        exporter = Path(sys.executable).with_name("sleap-nn")
        subprocess.run([exporter, "export", "models/centroid", "models/instance", "-o", "export", *options], check=True)
        shutil.copytree("export", TARGET, dirs_exist_ok=True)
