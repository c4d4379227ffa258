"""Reading what `sleap-nn export` wrote."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
import onnx
import yaml
from google.protobuf.message import DecodeError

from ...core.errors import RigtrackError

METADATA, GRAPH = "export_metadata.json", "model.onnx"
MAX_GRAPH_BYTES, MAX_TEXT_BYTES = 2_000_000_000, 1_000_000
FINDERS = "single_instance", "centroid", "topdown", "multi_class_topdown_combined", "bottomup", "multi_class_bottomup"
"""The kinds that take a whole frame."""
CROPPERS = "centered_instance", "multi_class_topdown"
"""The kinds that take a crop around an animal."""
_HOW = (
    "Make one with: sleap-nn export MODEL_FOLDER -o EXPORT_FOLDER "
    "(for a top-down model, give the centroid folder and then the instance folder)."
)


class Metadata(msgspec.Struct):
    model_type: str
    node_names: Annotated[list[str], msgspec.Meta(min_length=1, max_length=1000)]
    input_channels: Annotated[int, msgspec.Meta(ge=1, le=3)]
    input_scale: Annotated[float, msgspec.Meta(ge=0.01, le=8)]
    edge_inds: list[tuple[int, int]] = []
    crop_size: (
        tuple[Annotated[int, msgspec.Meta(ge=4, le=4096)], Annotated[int, msgspec.Meta(ge=4, le=4096)]] | None
    ) = None
    peak_threshold: float | None = None
    class_names: list[str] | None = None
    backbone: str = ""
    sleap_nn_version: str = ""


@dataclass(frozen=True)
class Export:
    folder: Path
    metadata: Metadata
    graph: onnx.ModelProto
    sha256: str
    edges: list[tuple[int, int]]
    """The skeleton's, for drawing."""
    training_size: tuple[int, int] | None
    """The width and height to which SLEAP fits a frame."""

    @property
    def threshold(self) -> float:
        return 0.2 if self.metadata.peak_threshold is None else self.metadata.peak_threshold


def read_exports(folders: Sequence[Path]) -> list[Export]:
    """One export that takes whole frames, and after a centroid export perhaps one that takes crops."""
    if len(folders) == 1 and not (folders[0] / METADATA).exists():
        inside = sorted(path.parent for path in folders[0].glob(f"*/{METADATA}"))
        folders = inside if 0 < len(inside) <= 2 else folders
    exports = sorted(map(_read, folders), key=lambda export: export.metadata.model_type in CROPPERS)
    kinds = [export.metadata.model_type for export in exports]
    if kinds[0] in CROPPERS:
        raise RigtrackError(
            f"{exports[0].folder} is only the second half of a top-down model. Give its centroid export as well, or "
            "export both together: sleap-nn export CENTROID_FOLDER INSTANCE_FOLDER -o EXPORT_FOLDER."
        )
    if kinds[1:] and (kinds[0] != "centroid" or kinds[1] not in CROPPERS):
        raise RigtrackError(f"Exports of the kinds {' and '.join(kinds)} make no pair. Give one, or a top-down pair.")
    return exports


def _read(folder: Path) -> Export:
    folder = folder.parent if folder.name in (GRAPH, METADATA) else folder
    if not ((folder / METADATA).is_file() and (folder / GRAPH).is_file()):
        raise RigtrackError(f"{folder} is no SLEAP export for ONNX: {_what_it_is(folder)}")
    try:
        metadata = msgspec.json.decode(_content(folder / METADATA, MAX_TEXT_BYTES), type=Metadata)
        graph = onnx.load_model_from_string(content := _content(folder / GRAPH, MAX_GRAPH_BYTES))
    except (msgspec.DecodeError, DecodeError, RecursionError) as error:
        raise RigtrackError(f"The export in {folder} is damaged: {error}. {_HOW}") from None
    if metadata.model_type not in FINDERS + CROPPERS:
        raise RigtrackError(
            f"{folder} holds a model of the kind {metadata.model_type!r}, which gives no keypoints. {_HOW}"
        )
    names = metadata.node_names
    is_whole = len(graph.graph.input) == 1 and all(one.data_location != one.EXTERNAL for one in graph.graph.initializer)
    is_described = all(0 <= node < len(names) for edge in metadata.edge_inds for node in edge) and (
        "multi_class" not in metadata.model_type or metadata.class_names
    )
    if not (is_whole and is_described):
        raise RigtrackError(f"The export in {folder} is incomplete. {_HOW}")
    size, edges = _training_facts(folder, graph)
    known = [(names.index(one), names.index(other)) for one, other in edges if one in names and other in names]
    return Export(folder, metadata, graph, hashlib.sha256(content).hexdigest(), metadata.edge_inds or known, size)


def _content(path: Path, most_bytes: int) -> bytes:
    if path.stat().st_size > most_bytes:
        raise RigtrackError(f"{path} is over {most_bytes // 1_000_000:,} MB, which no export is. {_HOW}")
    return path.read_bytes()


def _what_it_is(folder: Path) -> str:
    if not folder.is_dir():
        return "there is no such folder. Check its path." if not folder.exists() else f"it is a file. {_HOW}"
    if any((folder / name).exists() for name in ("best_model.h5", "frozen_graph.pb", "training_config.json")):
        return (
            "it is a TensorFlow model from SLEAP 1.x, which cannot be exported as it is. Train on the same labels "
            f"with sleap-nn. {_HOW}"
        )
    if (folder / "best.ckpt").exists():
        return f"it is a trained model. Export it first: sleap-nn export {folder} -o EXPORT_FOLDER."
    return f"it lacks {' and '.join(name for name in (GRAPH, METADATA) if not (folder / name).is_file())}. {_HOW}"


def _training_facts(folder: Path, graph: onnx.ModelProto) -> tuple[tuple[int, int] | None, list[tuple[Any, Any]]]:
    """The frame size and the skeleton's edges by name. The export runs without them, so they may be missing."""
    paths = [
        path for name in ("training_config_centroid", "training_config") if (path := folder / f"{name}.yaml").is_file()
    ]
    embedded = next((entry.value for entry in graph.metadata_props if entry.key == "training_config"), "{}")
    try:
        config = yaml.safe_load(_content(paths[0], MAX_TEXT_BYTES) if paths else embedded[:MAX_TEXT_BYTES])
        config = yaml.safe_load(config["centroid"]) if "centroid" in config else config
        data = config.get("data_config", {"preprocessing": {}})
        size = data["preprocessing"].get("max_width"), data["preprocessing"].get("max_height")
        edges = [
            (edge["source"]["name"], edge["destination"]["name"])
            for one in data.get("skeletons") or ()
            for edge in one["edges"]
        ]
        return (int(size[0]), int(size[1])) if all(size) else None, edges
    except (yaml.YAMLError, RecursionError, TypeError, KeyError, AttributeError, ValueError) as error:
        raise RigtrackError(f"The training configuration in {folder} is damaged: {error!r}. {_HOW}") from None
