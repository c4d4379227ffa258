"""Taking the bare networks out of an exported graph.

The graph resizes every frame to the size that it was exported at, crops by that size, runs its instance network on a
fixed number of crops, and returns peaks on a coarse grid. The networks inside have none of these limits.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_LAYERS = "Conv", "ConvTranspose", "Gemm", "MatMul"


class Part(NamedTuple):
    model: onnx.ModelProto
    """From scaled pictures in 0 to 1 to the confidence maps, and then any other head."""
    max_stride: int
    """Its pictures' sides are multiples of this."""
    resized_to: tuple[int, int] | None
    """The width and height to which the whole graph resizes this network's input."""


class Graph:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._model, self._nodes = model, list(model.graph.node)
        self._makers = {name: index for index, node in enumerate(self._nodes) for name in node.output}
        self._input = model.graph.input[0].name

    def parts(self) -> list[Part]:
        """Each network, in the order in which they run. Raises ValueError if they cannot be told apart."""
        layers = [index for index, node in enumerate(self._nodes) if node.op_type in _LAYERS]
        crops = [one for one in self._before(self._nodes[layers[-1]].input) if self._nodes[one].op_type == "GridSample"]
        starts = [self._input, *(self._nodes[crop].output[0] for crop in crops)]
        outputs = {output.name for output in self._model.graph.output}
        scores = [name for name in ("centroid_vals", "peak_vals") if name in outputs]
        if len(scores) != len(starts):
            raise ValueError("its outputs are not those of SLEAP's exporter")
        ends = [*crops, len(self._nodes)]
        return [
            self._part(self._prepared(start), [one for one in layers if first <= one < end], score)
            for start, first, end, score in zip(starts, [0, *crops], ends, scores, strict=True)
        ]

    def export_size(self, scale: float, crop_size: tuple[int, int] | None) -> tuple[int, int] | None:
        """The only width and height of a frame at which the whole graph is right, if there is just one."""
        for grid in self._constants(range(len(self._nodes))) if crop_size else ():
            if crop_size and grid.shape == (1, 1, *crop_size, 2):
                return round(-crop_size[1] / grid.flat[0]), round(-crop_size[0] / grid.flat[1])
        size = self._resized_to(self._prepared(self._input))
        return size and (round(size[0] / scale), round(size[1] / scale))

    def _prepared(self, name: str) -> str:
        """Follow a picture through its casting, reshaping and resizing, up to where a network takes it."""
        for node in self._nodes:
            is_step = node.op_type in ("Cast", "Div", "Resize") or (node.op_type == "Reshape" and name != self._input)
            if is_step and node.input[0] == name:
                name = node.output[0]
        return name

    def _part(self, start: str, layers: list[int], score: str) -> Part:
        inner = set().union(*(self._before(self._nodes[one].input, lambda name: name == start) for one in layers))
        heads = [self._activated(self._nodes[one].output[0]) for one in layers if one not in inner]
        nearest = self._before([score], heads.__contains__, is_inclusive=True)
        heads.sort(key=lambda head: self._makers[head] not in nearest)
        nodes = [self._nodes[index] for index in sorted(self._before(heads, lambda name: name == start))]
        used = {name for node in nodes for name in node.input}
        if self._input in used or start not in used or not 0 < len(heads) <= 2:
            raise ValueError("a network in it does not stand alone")
        graph = helper.make_graph(
            nodes,
            "part",
            [helper.make_tensor_value_info(start, TensorProto.FLOAT, ["batch", "channels", "height", "width"])],
            [helper.make_tensor_value_info(head, TensorProto.FLOAT, None) for head in heads],
            [weights for weights in self._model.graph.initializer if weights.name in used],
        )
        model = helper.make_model(graph, opset_imports=self._model.opset_import, ir_version=self._model.ir_version)
        strides = [
            attribute.ints[0]
            for node in nodes
            for attribute in node.attribute
            if attribute.name == "strides" and node.op_type != "ConvTranspose"
        ]
        return Part(model, math.prod(strides), self._resized_to(start))

    def _activated(self, name: str) -> str:
        ends = (node for node in self._nodes if node.op_type in ("Sigmoid", "Softmax") and node.input[0] == name)
        return next((node.output[0] for node in ends), name)

    def _resized_to(self, name: str) -> tuple[int, int] | None:
        node = self._nodes[self._makers[name]] if name in self._makers else None
        if node is None or node.op_type != "Resize" or len(node.input) < 4 or node.input[3] not in self._makers:
            return None
        last = self._nodes[self._makers[node.input[3]]].input[-1:] or node.input[3:]
        sizes = [numpy_helper.to_array(one) for one in self._model.graph.initializer if one.name in last]
        sizes += self._constants(self._makers[name] for name in last if name in self._makers)
        return next(((int(size[-1]), int(size[-2])) for size in sizes if size.size >= 2), None)

    def _constants(self, indices: Iterable[int]) -> list[np.ndarray]:
        nodes = (self._nodes[index] for index in indices)
        return [
            numpy_helper.to_array(node.attribute[0].t)
            for node in nodes
            if node.op_type == "Constant" and node.attribute[0].name == "value"
        ]

    def _before(
        self, names: Iterable[str], is_start: Callable[[str], bool] = lambda _: False, is_inclusive: bool = False
    ) -> set[int]:
        """The nodes that these tensors are computed by, back to any start."""
        found, waiting = set(), list(names)
        while waiting:
            name = waiting.pop()
            if name in self._makers and self._makers[name] not in found and (is_inclusive or not is_start(name)):
                found.add(self._makers[name])
                waiting += () if is_start(name) else self._nodes[self._makers[name]].input
        return found
