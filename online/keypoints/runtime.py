"""Running a graph in onnxruntime, on the best processor that it has."""

from importlib import import_module

import numpy as np
import onnx
import onnxruntime

from ...core.errors import RigtrackError

PROVIDERS = {
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "directml": "DmlExecutionProvider",
    "coreml": "CoreMLExecutionProvider",
    "cpu": "CPUExecutionProvider",
}
"""The fastest first."""
_BINDINGS = import_module("onnxruntime.capi.onnxruntime_pybind11_state")
FAILURES: tuple[type[Exception], ...] = tuple(
    one for one in vars(_BINDINGS).values() if isinstance(one, type) and issubclass(one, Exception)
)
"""onnxruntime's errors have no base of their own."""
MOST_IN_A_BATCH = 16


def providers_for(wanted: str | None, available: list[str]) -> list[str]:
    """Those to offer the graph to, in order. Each leaves to the next what it cannot run."""
    if wanted and PROVIDERS[wanted] not in available:
        names = ", ".join(name for name, provider in PROVIDERS.items() if provider in available)
        raise RigtrackError(
            f"The installed onnxruntime cannot run on {wanted}, only on: {names}. Leave processor out, or install "
            "onnxruntime-gpu or onnxruntime-directml in its place."
        )
    ranked = list(PROVIDERS.values())
    return [
        provider for provider in ranked[ranked.index(PROVIDERS[wanted]) if wanted else 0 :] if provider in available
    ]


class Runner:
    def __init__(self, model: onnx.ModelProto, processor: str | None, threads: int) -> None:
        """With 0 `threads` it uses every core."""
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        # Threads that spin while they wait would take the cores from the next network and from the camera.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        providers = providers_for(processor, onnxruntime.get_available_providers())
        options.enable_mem_pattern = PROVIDERS["directml"] not in providers  # DirectML does not support it.
        if PROVIDERS["cuda"] in providers:
            onnxruntime.preload_dlls()  # Else it does not find the CUDA libraries that pip installs.
        self._session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers)
        if processor not in (None, self.processor):
            raise RigtrackError(f"The model cannot run on {processor}. Install its libraries, or leave processor out.")
        self._input = self._session.get_inputs()[0].name
        self.names: list[str] = [output.name for output in self._session.get_outputs()]

    @property
    def processor(self) -> str:
        """Where it does run: a provider whose libraries are missing is passed over without an error."""
        return next(name for name, provider in PROVIDERS.items() if provider in self._session.get_providers())

    def run(self, pictures: np.ndarray) -> list[np.ndarray]:
        # The other providers compile the graph anew for each shape that they meet, which takes seconds.
        most = MOST_IN_A_BATCH if len(pictures) == 1 or self.processor in ("cpu", "cuda") else 1
        batches = [
            self._session.run(None, {self._input: pictures[at : at + most]}) for at in range(0, len(pictures), most)
        ]
        return [np.concatenate(parts) for parts in zip(*batches, strict=True)]
