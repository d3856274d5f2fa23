"""Imports point one way, so that algorithms never depend on blocks or commands."""

import ast

from conftest import ROOT

PACKAGE = ROOT / "python/drodetect"
LAYERS = [
    {"records", "sensors"},
    {"__version__", "assets", "chunk", "drodetect_python", "errors", "live_clock", "place"},
    {"files", "formats", "units"},
    {"audio", "rf", "identity"},
    {"decision"},
    {"devices"},
    {"recordings"},
    {"simulation"},
    {"store"},
    {"alerts", "reports"},
    {"hub", "web"},
    {"learning"},
    {"blocks"},
    {"station"},
    {"cli"},
    {"__init__", "__main__", "api"},
]
RANK = {name: rank for rank, layer in enumerate(LAYERS) for name in layer}


def imported_parts(path):
    """The top-level parts of the package that a file imports."""
    folder = path.relative_to(PACKAGE).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = [*folder[: len(folder) - node.level + 1], *filter(None, [node.module])]
            yield from [module[0].split(".")[0]] if module else [name.name for name in node.names]
        elif isinstance(node, ast.Import | ast.ImportFrom):
            assert "drodetect" not in ast.unparse(node), f"{path}: use a relative import"


def test_no_import_points_towards_the_command_line():
    edges = {
        (path.relative_to(PACKAGE), imported)
        for path in PACKAGE.rglob("*.py")
        for imported in imported_parts(path)
    }
    assert len(edges) > 100
    wrong = [(path, to) for path, to in edges if RANK[to] > RANK[path.parts[0].removesuffix(".py")]]
    assert wrong == []
