"""The script that Streamlit runs. It is not run as part of the package, so it cannot use a relative import."""

import sys

from rigtrack.dashboard.live import show  # pyright: ignore[reportMissingImports]

show(*sys.argv[1:])
