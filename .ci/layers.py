"""Check that each layer imports only the layers below it, and that no imports run in a circle.

Within every package, its modules and sub-packages must have an order in which each imports only earlier ones. Imports
inside functions count, and so do the "module:attribute" entries of the seams' tables. Every package must also be listed
in pyproject.toml, or the wheel would lack it.
"""

import ast
import itertools
import re
import sys
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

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
TABLE_ENTRY = re.compile(r"(rigtrack(\.\w+)+):\w+")


class Import(NamedTuple):
    place: str
    importer: tuple[str, ...]
    imported: tuple[str, ...]
    """Both as the parts of a dotted name, after rigtrack."""


def imported_names(node: ast.AST, package: str) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        module = resolve_name("." * node.level + (node.module or ""), package)
        return [f"{module}.{alias.name}" for alias in node.names]
    if isinstance(node, ast.Constant) and (entry := TABLE_ENTRY.fullmatch(str(node.value))):
        return [entry[1]]
    return []


def imports_of(path: Path) -> Iterator[Import]:
    relative = path.relative_to(ROOT)
    package = ".".join(["rigtrack", *relative.parent.parts])
    for node in ast.walk(ast.parse(path.read_bytes())):
        for name in imported_names(node, package):
            first, *rest = name.split(".")
            if first == "rigtrack" and rest:
                yield Import(f"{relative}:{node.lineno}", relative.with_suffix("").parts, tuple(rest))


def upward_imports(imports: list[Import]) -> Iterator[str]:
    for place, importer, imported in imports:
        layer = importer[0]
        if imported[0] != layer and imported[0] not in MAY_IMPORT[layer]:
            yield f"{place}: {layer} may not import {'.'.join(imported)}"


def circles(imports: list[Import]) -> Iterator[str]:
    """An import joins the two members of the innermost package that holds both of its ends."""
    places: dict[str, dict[str, str]] = defaultdict(dict)
    for place, importer, imported in imports:
        for depth, (own, other) in enumerate(zip(importer, imported, strict=False), 1):
            if own != other:
                places[".".join(importer[:depth])][".".join(imported[:depth])] = place
                break
    while True:
        try:
            TopologicalSorter(places).prepare()
            return
        except CycleError as error:
            members = error.args[1][::-1]
        steps = list(itertools.pairwise(members))
        yield "A circle: " + ", ".join(f"{one} imports {other} ({places[one][other]})" for one, other in steps)
        one, other = steps[0]
        del places[one][other]


def unlisted_packages() -> Iterator[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    for layer in MAY_IMPORT:
        for marker in sorted((ROOT / layer).rglob("__init__.py")):
            package = ".".join(["rigtrack", *marker.parent.relative_to(ROOT).parts])
            if package not in project["tool"]["setuptools"]["packages"]:
                yield f"pyproject.toml does not list {package} under packages"


if __name__ == "__main__":
    found = [one for layer in MAY_IMPORT for path in sorted((ROOT / layer).rglob("*.py")) for one in imports_of(path)]
    breaches = [*upward_imports(found), *circles(found), *unlisted_packages()]
    print("\n".join(breaches) or "Layers hold.")
    sys.exit(bool(breaches))
