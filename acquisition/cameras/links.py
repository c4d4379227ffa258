"""Settings of the host that keep a GenICam camera's frames from arriving: Linux's USB memory, and the network's MTU."""

import socket
from collections.abc import Mapping
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path
from typing import Any, NamedTuple

import psutil

USBFS_MEMORY = Path("/sys/module/usbcore/parameters/usbfs_memory_mb")
"""All that programs may lend to USB transfers on Linux, in MiB. 0 means no limit."""
ADVISED_USBFS_MB = 1000
"""Enough for several cameras."""
TRANSPORT = "TransportLayerType"
BUFFER_BYTES = "DriverBufferBytes"
"""These two are kept among a camera's features, though they are the driver's."""
PACKET_SIZE = "GevSCPSPacketSize"
"""In bytes, with the IP header, just as an MTU is counted."""
ADDRESS = "GevCurrentIPAddress"


class LinkCheck(NamedTuple):
    text: str
    remedy: str | None = None
    """None if all is well."""


def check_link(features: Mapping[str, Any]) -> LinkCheck | None:
    """Compare a camera's needs with what the host allows. Returns None if there is nothing to compare."""
    if features.get(TRANSPORT) == "U3V" and USBFS_MEMORY.exists():
        return _check_usb_memory(features[BUFFER_BYTES])
    if PACKET_SIZE in features and ADDRESS in features:
        return _check_packet_size(features[PACKET_SIZE], IPv4Address(features[ADDRESS] % 2**32))
    return None


def _check_usb_memory(buffer_bytes: int) -> LinkCheck:
    limit_mb = int(USBFS_MEMORY.read_text())
    needed_mb = buffer_bytes / 2**20
    text = f"The camera's buffers take {needed_mb:.0f} MB, and Linux's usbfs_memory_mb is {limit_mb or 'unlimited'}."
    if 0 < limit_mb < needed_mb:
        return LinkCheck(
            text,
            f"Raise it with: echo {ADVISED_USBFS_MB} | sudo tee {USBFS_MEMORY}. To keep it, add "
            f"usbcore.usbfs_memory_mb={ADVISED_USBFS_MB} to the kernel's command line.",
        )
    return LinkCheck(text)


def _check_packet_size(packet_bytes: int, camera: IPv4Address) -> LinkCheck | None:
    states = psutil.net_if_stats()
    for name, addresses in psutil.net_if_addrs().items():
        networks = [
            IPv4Network(f"{one.address}/{one.netmask}", strict=False)
            for one in addresses
            if one.family == socket.AF_INET and one.netmask
        ]
        if name in states and states[name].isup and any(camera in network for network in networks):
            mtu = states[name].mtu
            text = f"The camera sends packets of {packet_bytes} bytes, and the MTU of {name} is {mtu}."
            if packet_bytes > mtu:
                remedy = f"Turn jumbo frames on for {name}, or set {PACKET_SIZE} = {mtu} under [camera.features]."
                return LinkCheck(text, remedy)
            return LinkCheck(text)
    return None
