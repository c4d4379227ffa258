import cv2
import numpy as np
import pandas as pd
import pytest
from sleap_files import altered, flies, pictures

from rigtrack.core.errors import RigtrackError
from rigtrack.core.image import Image, ImageFormat
from rigtrack.online.keypoints.canvas import Canvas
from rigtrack.online.keypoints.export import read_exports
from rigtrack.online.keypoints.model import Model
from rigtrack.online.keypoints.peaks import highest_peaks, local_peaks
from rigtrack.online.keypoints.poses import join_limbs
from rigtrack.online.keypoints.runtime import PROVIDERS, providers_for


def misses_px(model, found, expected):
    """How far each of SLEAP's points is from the nearest of that node, along the worse axis."""
    return np.array(
        [
            np.nanmin(
                np.abs(
                    found[row.frame].peaks[:, model.names.index(row.node) if row.node in model.names else 0, :2]
                    - (row.x, row.y)
                ).max(axis=1),
                initial=np.inf,
            )
            for row in expected.itertuples()
        ]
    )


KINDS = [
    # The folders, SLEAP's predictions, half a cell (one more for a stretched crop), and the share that must agree.
    ("centroid", "expected_onnx", 2, 1),
    ("topdown", "expected_onnx", 3, 0.9),
    ("centroid centered_instance", "expected_onnx", 1, 1),
    ("bottomup", "expected_onnx", 1, 1),
    ("multiclass_bottomup", "expected_onnx_corrected", 2, 0.95),
    ("multiclass_topdown_lowthresh", "expected_onnx", 3, 0.75),
    ("centroid multiclass_centered_instance", "expected_onnx", 1, 1),
    ("topdown_legacy_converted", "expected_onnx", 3, 0.8),
    ("single_instance", "expected_onnx_bgr", 4, 0.95),
]


@pytest.mark.parametrize("splits", [True, False], ids=["split", "whole"])
@pytest.mark.parametrize(("folders", "name", "half_cell_px", "share"), KINDS)
def test_every_kind_gives_sleaps_own_predictions(sleap, folders, name, half_cell_px, share, splits):
    """A combined graph stretches its crops by a pixel, and these weak models may then favour another peak."""
    folders = [sleap / folder for folder in folders.split()]
    model = Model(read_exports(folders), splits=splits)
    is_robot = "bgr" in name
    frames = 100 if "multiclass" in folders[-1].name else 40
    images = map(Image.of_rgb, pictures(sleap / "small_robot.mp4")) if is_robot else map(Image.of_grey, flies(sleap))
    found = [model.predict(Canvas(image, 1.0, is_robot)) for image in list(images)[:frames]]
    expected = pd.read_csv(folders[-1] / f"{name}.csv").dropna().query(f"frame < {frames}")
    assert model.is_split == splits
    assert np.mean(misses_px(model, found, expected) <= (half_cell_px if splits else 0.01)) >= (
        share if splits else max(share, 0.95)
    )
    assert sum(np.isfinite(poses.peaks[..., 0]).sum() for poses in found) == pytest.approx(
        len(expected), rel=0.15, abs=1
    )


@pytest.mark.parametrize("folder", ["multiclass_bottomup", "multiclass_topdown_lowthresh"])
def test_classes_are_those_that_sleap_assigns(sleap, folder):
    model = Model(read_exports([sleap / folder]), splits="topdown" not in folder)
    agreed = []
    points = pd.read_csv(
        sleap / folder / ("expected_onnx_corrected.csv" if "bottomup" in folder else "expected_onnx.csv")
    )
    expected = (
        points.dropna()
        .merge(pd.read_csv(sleap / folder / "expected_onnx_classes.csv"))
        .rename(columns={"class": "kind"})
    )
    for frame, rows in expected.groupby("frame"):
        poses = model.predict(Canvas(Image.of_grey(flies(sleap)[frame]), 1.0, False))
        ours = {model.classes[one.argmax()]: peaks for one, peaks in zip(poses.classes, poses.peaks, strict=True)}
        agreed += [
            row.kind in ours and np.abs(ours[row.kind][model.names.index(row.node), :2] - (row.x, row.y)).max() <= 2
            for row in rows.itertuples()
        ]
    assert len(agreed) > 80
    assert np.mean(agreed) > 0.9


@pytest.mark.parametrize("splits", [True, False], ids=["split", "whole"])
@pytest.mark.parametrize("folder", ["topdown", "bottomup", "multiclass_bottomup"])
@pytest.mark.parametrize("change", ["padded", "cropped", "doubled", "deep colour"])
def test_any_frame_size_and_colour_gives_the_same_places(sleap, folder, change, splits):
    model = Model(read_exports([sleap / folder]), splits=splits)
    grey = flies(sleap)[0]
    image, zoom, shift = {
        "padded": (Image.of_grey(np.pad(grey, ((64, 21), (320, 7)))), 1.0, (320, 64)),
        "cropped": (Image.of_grey(grey[96:301, 32:]), 1.0, (-32, -96)),
        "doubled": (Image.of_grey(cv2.resize(grey, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)), 0.5, 0.5),
        "deep colour": (Image.of_rgb(np.dstack([grey * np.uint16(257)] * 3)), 1.0, 0),
    }[change]
    expected = model.predict(Canvas(Image.of_grey(grey), 1.0, False)).peaks[..., :2] / zoom + shift
    found = model.predict(Canvas(image, zoom, False)).peaks[..., :2]
    assert len(found) == len(expected) == 2
    assert np.abs(found[:, None] - expected).max(axis=(2, 3)).min(axis=0).max() <= (0.6 if splits else 6) / zoom


def test_a_videos_limited_range_and_coarse_chroma_are_undone():
    planes = [np.full(shape, value, np.uint8) for shape, value in (((32, 32), 81), ((16, 16), 90), ((16, 16), 240))]
    image_format = ImageFormat(32, 32, 8, True, chroma_shift_x=1, chroma_shift_y=1, video_range=True)
    canvas = Canvas(Image.of_planes(image_format, planes), 1.0, False)
    out = np.empty((3, 8, 8), "f4")
    canvas.cut(27, 3, out)
    assert out[:, 0, 0] == pytest.approx([1, 0, 0], abs=0.01)
    assert not out[:, :, 5:].any()


def test_peaks_are_found_between_the_cells():
    y, x = np.mgrid[:20, :30]
    heights = sum(
        top * np.exp(-((x - u) ** 2 + (y - v) ** 2) / 4.5) for u, v, top in ((7.3, 5.8, 0.5), (20.5, 12.25, 1))
    ).astype("f4")
    assert local_peaks(heights, 0.2)[:, :2] == pytest.approx(np.array([(20.5, 12.25), (7.3, 5.8)]), abs=0.002)
    assert highest_peaks(heights[None, None], 0.2)[0, 0, :2] == pytest.approx((20.5, 12.25), abs=0.002)
    assert np.isnan(highest_peaks(heights[None, None], 1.1)[0, 0, 0])


def test_limbs_that_share_a_peak_make_one_animal_and_a_weak_limb_none():
    peaks = [
        np.array([(node, animal, 1.0) for animal in order]) for node, order in enumerate([(0, 1), (1, 0), (0, 1, 2)])
    ]
    scores = [np.array([(0.1, 0.9), (0.8, 0.3)]), np.array([(0.0, 0.2, 0.1), (0.7, 0.1, 0.0)])]
    found = join_limbs(peaks, [(0, 1), (1, 2)], scores).peaks[..., 1]
    assert np.array_equal(found, [(0, 0, 0), (1, 1, np.nan)], equal_nan=True)


def test_the_fastest_installed_processor_is_offered_the_graph_first():
    cpu, cuda, tensorrt = (PROVIDERS[name] for name in ("cpu", "cuda", "tensorrt"))
    installed = ["AzureExecutionProvider", cpu, cuda, tensorrt]
    assert [providers_for(wanted, installed) for wanted in (None, "cuda", "cpu")] == [
        [tensorrt, cuda, cpu],
        [cuda, cpu],
        [cpu],
    ]
    with pytest.raises(RigtrackError, match="cannot run on directml, only on: tensorrt, cuda, cpu"):
        providers_for("directml", installed)


def test_a_transformer_runs_whole(sleap, tmp_path):
    assert not Model.load(
        altered(sleap / "topdown", tmp_path / "model", backbone="centroid:unet;centered_instance:swint")
    ).is_split


def test_a_pair_may_be_given_in_any_order_or_by_the_folder_that_holds_it(sleap, tmp_path):
    folders = [altered(sleap / name, tmp_path / name) for name in ("centered_instance", "centroid")]
    (folders[1] / "training_config.yaml").unlink()
    for model in (Model.load(*folders), Model.load(tmp_path)):
        assert (model.names, model.edges, model.exports[0].training_size) == (["A", "B"], [(0, 1)], (384, 384))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (None, "no such folder"),
        ({}, "lacks model.onnx and export_metadata.json.*sleap-nn export"),
        ({"best_model.h5": "", "training_config.json": "{}"}, "SLEAP 1.x.*sleap-nn export"),
        ({"best.ckpt": ""}, "Export it first: sleap-nn export"),
        ({"model.onnx": "version https://git-lfs", "export_metadata.json": "{"}, "damaged.*sleap-nn export"),
    ],
)
def test_a_folder_that_is_no_export_is_told_how_to_make_one(tmp_path, files, message):
    if files is not None:
        (tmp_path / "model").mkdir()
    for name, text in (files or {}).items():
        (tmp_path / "model" / name).write_text(text)
    with pytest.raises(RigtrackError, match=message):
        Model.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("folder", "metadata", "message"),
    [
        ("centered_instance", {}, "only the second half"),
        ("topdown", {"model_type": "embedding"}, "gives no keypoints"),
        ("topdown", {"node_names": ["A", "B", "C"]}, "not those of its metadata"),
        ("topdown", {"input_channels": 3}, "does not run as a topdown"),
        ("bottomup", {"edge_inds": [[0, 5]]}, "incomplete"),
    ],
)
def test_an_export_that_cannot_work_is_refused_before_the_first_frame(sleap, tmp_path, folder, metadata, message):
    with pytest.raises(RigtrackError, match=message):
        Model.load(altered(sleap / folder, tmp_path / "model", **metadata))
