"""Settings for Micro-Manager's own demo camera and stage."""

from pathlib import Path

import mm_test_adapters

ADAPTERS = Path(mm_test_adapters.device_adapter_path())
DEMO = {"kind": "micromanager", "config": ADAPTERS / "MMConfig_demo.cfg", "adapters": ADAPTERS}
