"""Showing the dashboard in the user's browser."""

import os
import sys
import threading
import webbrowser

_DISPLAY_VARIABLES = "DISPLAY", "WAYLAND_DISPLAY", "BROWSER"


def open_dashboard(url: str) -> None:
    """Print the dashboard's address, and open it in a browser if this machine has a display."""
    print(f"Dashboard: {url}", flush=True)
    # With no display, Linux would start a text browser in this very terminal.
    if sys.platform != "linux" or any(name in os.environ for name in _DISPLAY_VARIABLES):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
