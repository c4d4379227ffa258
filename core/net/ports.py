"""Finding a port on this machine."""

import os
import socket


def free_port(preferred: int = 0) -> int:
    """`preferred` if nothing listens there, and otherwise any free loopback port."""
    with socket.socket() as probe:
        if os.name == "posix":  # Else a port counts as taken for a minute after its last use.
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", preferred))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
