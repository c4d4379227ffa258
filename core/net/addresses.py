"""Where a rig listens."""

import ipaddress
import re
from typing import NamedTuple


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        """Raises `ValueError` with the remedy."""
        found = re.fullmatch(r"(?:tcp://)?(\*|[a-z0-9][a-z0-9._-]*):([0-9]{1,5})/?", text.strip().lower())
        if not (found and 0 < int(found[2]) < 65536):
            raise ValueError(f"write an address as tcp://HOST:PORT, such as tcp://127.0.0.1:5555, not {text!r}")
        return cls({"localhost": "127.0.0.1", "*": "0.0.0.0"}.get(found[1], found[1]), int(found[2]))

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
