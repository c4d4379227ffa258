"""Check that each folder imports only the folders below it."""

import ast
import sys
from collections.abc import Iterator
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MAY_IMPORT = {
    "core": set(),
    "behaviour": {"core"},
    "acquisition": {"core", "behaviour"},
    "online": {"core", "behaviour"},
    "offline": {"core", "behaviour"},
    "daemon": {"core", "behaviour", "acquisition", "online", "offline"},
    "dashboard": {"core", "behaviour", "offline"},
    "cli": {"core", "behaviour", "acquisition", "online", "offline", "daemon", "dashboard"},
}


def imports(path: Path) -> Iterator[tuple[int, str]]:
    package = ".".join(["rigtrack", *path.relative_to(ROOT).parent.parts])
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((node.lineno, f"{module}.{alias.name}") for alias in node.names)


breaches = [
    f"{path.relative_to(ROOT)}:{line}: {layer} may not import {name}"
    for layer, allowed in MAY_IMPORT.items()
    for path in sorted((ROOT / layer).rglob("*.py"))
    for line, name in imports(path)
    if name.startswith("rigtrack.") and name.split(".")[1] not in {layer, *allowed}
]
print("\n".join(breaches) or "Layers hold.")
sys.exit(bool(breaches))
