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
"""onnxruntime's name for each processor, the fastest first."""
BATCHING_PROCESSORS = ("cpu", "cuda")
"""The others compile the graph anew for each shape that they meet, which takes seconds, so they get single pictures."""
MAX_BATCH = 16
_LOG_ONLY_FATAL = 4
_BINDINGS = import_module("onnxruntime.capi.onnxruntime_pybind11_state")
RUNTIME_ERRORS: tuple[type[Exception], ...] = tuple(
    one for one in vars(_BINDINGS).values() if isinstance(one, type) and issubclass(one, Exception)
)
"""onnxruntime's errors have no base of their own."""


def providers_for(wanted: str | None, available: list[str]) -> list[str]:
    """The providers to offer a graph to, in order. Each leaves to the next what it cannot run."""
    ranked = list(PROVIDERS.values())
    if wanted:
        if PROVIDERS[wanted] not in available:
            names = ", ".join(name for name, provider in PROVIDERS.items() if provider in available)
            raise RigtrackError(
                f"The installed onnxruntime cannot run on {wanted}, only on: {names}. Leave processor out, or install "
                "onnxruntime-gpu or onnxruntime-directml in its place."
            )
        ranked = ranked[ranked.index(PROVIDERS[wanted]) :]
    return [provider for provider in ranked if provider in available]


class Runner:
    """An onnxruntime session for a graph that takes a batch of pictures."""

    def __init__(self, model: onnx.ModelProto, processor: str | None, threads: int) -> None:
        """With no `processor` it takes the fastest, and with 0 `threads` it uses every core."""
        onnxruntime.disable_telemetry_events()
        providers = providers_for(processor, onnxruntime.get_available_providers())
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = _LOG_ONLY_FATAL
        # Threads that spin while they wait would take the cores from the next network and from the camera.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = PROVIDERS["directml"] not in providers  # DirectML does not support it.
        if PROVIDERS["cuda"] in providers:
            onnxruntime.preload_dlls()  # Else it does not find the CUDA libraries that pip installs.
        self._session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers)
        if processor not in (None, self.processor):
            raise RigtrackError(f"The model cannot run on {processor}. Install its libraries, or leave processor out.")
        self._input_name = self._session.get_inputs()[0].name
        self.output_names: list[str] = [output.name for output in self._session.get_outputs()]

    @property
    def processor(self) -> str:
        """Where the graph does run: a provider whose libraries are missing is passed over without an error."""
        return next(name for name, provider in PROVIDERS.items() if provider in self._session.get_providers())

    def run(self, pictures: np.ndarray) -> list[np.ndarray]:
        """The graph's outputs, each with a row for each picture."""
        size = MAX_BATCH if len(pictures) > 1 and self.processor in BATCHING_PROCESSORS else 1
        batches = [
            self._session.run(None, {self._input_name: pictures[first : first + size]})
            for first in range(0, len(pictures), size)
        ]
        return [np.concatenate(parts) for parts in zip(*batches, strict=True)]
