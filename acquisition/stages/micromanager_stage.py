"""An XY stage, through Micro-Manager's adapters."""

from contextlib import AbstractContextManager
from typing import Self

from ...core.config.stages import MicroManagerStageSettings, StageSettings
from ..micromanager import chosen_device, core_for, device_errors
from ..protocols import Camera

UM_PER_MM = 1000


class MicroManagerStage:
    def __init__(self, settings: MicroManagerStageSettings) -> None:
        self._core = core_for(settings.config, settings.adapters)
        from pymmcore_plus import DeviceType

        stages = self._core.getLoadedDevicesOfType(DeviceType.XYStage)
        self._label = chosen_device(settings.label, self._core.getXYStageDevice(), stages, "XY stage")

    @classmethod
    def open(cls, settings: StageSettings, camera: Camera) -> Self:
        assert isinstance(settings, MicroManagerStageSettings)
        return cls(settings)

    def position_mm(self) -> complex:
        with _stage_errors():
            return complex(*self._core.getXYPosition(self._label)) / UM_PER_MM

    def is_moving(self) -> bool:
        with _stage_errors():
            return self._core.deviceBusy(self._label)

    def move_to(self, place_mm: complex) -> None:
        with _stage_errors():
            self._core.setXYPosition(self._label, UM_PER_MM * place_mm.real, UM_PER_MM * place_mm.imag)

    def stop(self) -> None:
        with _stage_errors():
            self._core.stop(self._label)


def _stage_errors() -> AbstractContextManager[None]:
    return device_errors("The stage has failed", "Check its cable and power, and that nothing is in its way.")
