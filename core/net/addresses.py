"""Where a rig listens."""

import ipaddress
import re
from typing import NamedTuple

MAX_PORT = 65535
_HOSTS_BY_NICKNAME = {"localhost": "127.0.0.1", "*": "0.0.0.0"}


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        """Read an address as people type it. Raises `ValueError` with the remedy."""
        found = re.fullmatch(r"(?:tcp://)?(\*|[a-z0-9][a-z0-9._-]*):([0-9]{1,5})/?", text.strip().lower())
        if not (found and 0 < int(found[2]) <= MAX_PORT):
            raise ValueError(f"write an address as tcp://HOST:PORT, such as tcp://127.0.0.1:5555, not {text!r}")
        host, port = found.groups()
        return cls(_HOSTS_BY_NICKNAME.get(host, host), int(port))

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return False

    @property
    def from_here(self) -> "Address":
        """How a program on the rig's own machine reaches it."""
        return self._replace(host="127.0.0.1") if self.host == "0.0.0.0" else self

    def __str__(self) -> str:
        return f"tcp://{self.host}:{self.port}"
