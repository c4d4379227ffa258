"""Finding GenICam cameras through GenTL producers, the drivers that their vendors ship."""

import ctypes
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from genicam.genapi import GenericException as FeatureError
from genicam.gentl import GenericException as TransportError
from genicam.gentl import LoadLibraryException
from harvesters.core import DeviceInfo, Harvester

from ...core.errors import RigtrackError
from ..protocols import Device
from .gentl_faults import forgive_producers

DRIVER_ERRORS = TransportError, FeatureError
MOST_CAUSES = 5
_SEARCH_BESIDE_AND_ON_PATH = 0x8
"""Windows' LOAD_WITH_ALTERED_SEARCH_PATH. By default Python would not look on the PATH for a producer's libraries."""


class _LoggedErrors(logging.Logger):
    """Takes harvesters' log. It only logs the errors that keep a producer's cameras off its list."""

    def __init__(self) -> None:
        super().__init__("harvesters", logging.WARNING)
        self.causes: list[str] = []

    def handle(self, record: logging.LogRecord) -> None:
        is_told = isinstance(record.msg, LoadLibraryException)  # `Producers` names those, with their files.
        if isinstance(record.msg, TransportError) and not is_told and len(self.causes) < MOST_CAUSES:
            self.causes.append(str(record.msg).strip())


class Producers:
    """The producer that is given or, with none, all that are installed. Their cameras are open only until `close`."""

    def __init__(self, given: Path | None) -> None:
        forgive_producers()
        self._paths = _find_producers(given)
        self._log = _LoggedErrors()
        self._harvester = Harvester(logger=self._log)

    def list_devices(self) -> list[Device]:
        """Find the cameras. If there are none and a producer has failed, that is raised."""
        with explaining_errors("Cannot look for cameras", "Check the producer, and close other camera programs."):
            return [Device(_preferred_name(device), describe(device)) for device in self._search()]

    def open(self, name: str | None) -> tuple[str, Any]:
        """Open the camera of this name or, with none, the only one. Returns its description and its acquirer."""
        remedy = "Check its cable and producer, and close other camera programs."
        with explaining_errors("Cannot open the camera", remedy):
            device = self._choose(name)
            return describe(device), self._harvester.create(device)

    def close(self) -> None:
        with suppress(*DRIVER_ERRORS):
            self._harvester.reset()

    def _search(self) -> list[DeviceInfo]:
        for path in self._paths:
            self._add(path)
        self._harvester.update()
        devices = self._harvester.device_info_list
        if self._log.causes and not devices:
            others = " No other producer finds a camera." if len(self._paths) > 1 else ""
            raise RigtrackError(self._describe_failures().strip() + others)
        return devices

    def _add(self, path: Path) -> None:
        """GenTL's own loader does not say which file it has failed on, and crashes on a library of another kind."""
        try:
            library = ctypes.CDLL(str(path), winmode=_SEARCH_BESIDE_AND_ON_PATH)
        except OSError as error:
            self._log.causes.append(f"{path} cannot be loaded ({error})")
        else:
            if not hasattr(library, "GCInitLib"):
                self._log.causes.append(f"{path} is a library of another kind")
                return
        self._harvester.add_file(str(path))  # Even after an error, since that loader is less strict.

    def _choose(self, name: str | None) -> DeviceInfo:
        devices = self._search()
        if not devices:
            raise RigtrackError(
                f"No camera was found through {', '.join(map(str, self._paths))}. Check its cable and power, "
                "and that this is its vendor's 64-bit producer."
            )
        matching = [device for device in devices if name is None or _is_called(device, name)]
        if len(matching) == 1:
            return matching[0]
        cause = f"No single camera is called {name!r}" if name else "There are several cameras"
        message = f"{cause}. Set camera.device to one of: {'; '.join(map(describe, devices))}."
        if not matching:
            message += self._describe_failures()
        elif len(self._paths) > 1:
            message += " If one is listed twice, set camera.producer to its vendor's."
        raise RigtrackError(message)

    def _describe_failures(self) -> str:
        if not self._log.causes:
            return ""
        return (
            f" A GenTL producer does not work: {'; '.join(self._log.causes)}. Install the vendor's whole 64-bit "
            "driver, use its .cti file where it was installed, and close other camera programs."
        )


def describe(device: DeviceInfo) -> str:
    """A camera's id, vendor, model and serial number."""
    properties = device.property_dict
    make = f"{properties.get('vendor')} {properties.get('model')}"
    return f"{properties.get('id_')} ({make}, serial {properties.get('serial_number')})"


@contextmanager
def explaining_errors(failure: str, remedy: str) -> Iterator[None]:
    """Turn a driver's error into a `RigtrackError` that says what failed, why, and what to do."""
    try:
        yield
    except (*DRIVER_ERRORS, OSError) as error:
        cause = str(error).strip() or type(error).__name__
        raise RigtrackError(f"{failure}: {cause}. {remedy}") from None


def _find_producers(given: Path | None) -> list[Path]:
    """The producer that was given, or else those in the folders where GenTL says that they are installed."""
    if given:
        producers = [given]
    else:
        folders = [Path(folder) for folder in os.environ.get("GENICAM_GENTL64_PATH", "").split(os.pathsep) if folder]
        producers = [path for folder in folders for path in sorted(folder.glob("*.cti"))]
    if not producers or not producers[0].is_file():
        where = f"at {producers[0]}" if producers else "on GENICAM_GENTL64_PATH"
        raise RigtrackError(
            f"There is no GenTL producer {where}. Install the camera's driver, and give its .cti file as the producer."
        )
    return producers


def _preferred_name(device: DeviceInfo) -> str:
    return device.property_dict.get("serial_number") or device.property_dict["id_"]


def _is_called(device: DeviceInfo, name: str) -> bool:
    return name in (device.property_dict.get("serial_number"), device.property_dict.get("id_"))
