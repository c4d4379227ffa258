"""Finding GenICam cameras through GenTL producers, the drivers that their vendors ship."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from genicam.genapi import GenericException as FeatureError
from genicam.gentl import GenericException as TransportError
from harvesters.core import DeviceInfo, Harvester

from ...core.config.cameras import GenicamSettings
from ...core.errors import RigtrackError
from ..protocols import Device

DRIVER_ERRORS = TransportError, FeatureError


def find_devices(producer: Path | None) -> list[Device]:
    """List the cameras of one producer or, with none, of every producer that is installed."""
    harvester = Harvester()
    try:
        with explaining_errors("Cannot look for cameras", "Check the producer, and close other camera programs."):
            devices = _search(harvester, _producers(producer))
            return [Device(_preferred_name(device), describe(device)) for device in devices]
    finally:
        harvester.reset()


def choose_device(harvester: Harvester, settings: GenicamSettings) -> DeviceInfo:
    """Find the one camera that the settings name or, if they name none, the only camera that there is."""
    producers = _producers(settings.producer)
    devices = _search(harvester, producers)
    if not devices:
        raise RigtrackError(
            f"No camera was found through {', '.join(map(str, producers))}. Check its cable and power, "
            "and that this is its vendor's 64-bit producer."
        )
    matching = [device for device in devices if settings.device is None or _is_called(device, settings.device)]
    if len(matching) == 1:
        return matching[0]
    cause = f"No single camera is called {settings.device!r}" if settings.device else "There are several cameras"
    message = f"{cause}. Set camera.device to one of: {'; '.join(map(describe, devices))}."
    if len(producers) > 1:
        message += " If one is listed twice, set camera.producer to its vendor's."
    raise RigtrackError(message)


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


def _producers(given: Path | None) -> list[Path]:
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


def _search(harvester: Harvester, producers: list[Path]) -> list[DeviceInfo]:
    for path in producers:
        harvester.add_file(str(path))
    harvester.update()
    return harvester.device_info_list


def _preferred_name(device: DeviceInfo) -> str:
    return device.property_dict.get("serial_number") or device.property_dict["id_"]


def _is_called(device: DeviceInfo, name: str) -> bool:
    return name in (device.property_dict.get("serial_number"), device.property_dict.get("id_"))
