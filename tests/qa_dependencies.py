"""Every library that is imported is declared, so that none is there by luck."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from conftest import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# scripts/setup takes these from the system, and cmake/numpy_requirement.py declares NumPy.
FROM_SYSTEM = {"gnuradio", "pmt", "osmosdr", "pyaudio", "numpy"}


def canonical(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def undeclared(folders, extras):
    requirements = PROJECT["dependencies"] + [
        requirement for extra in extras for requirement in PROJECT["optional-dependencies"][extra]
    ]
    declared, providers = set(map(canonical, requirements)), packages_distributions()
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    own = {path.stem for path in paths if not path.is_relative_to(ROOT / "python")}
    imported = set()
    for node in (node for path in paths for node in ast.walk(ast.parse(path.read_text()))):
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported.add(node.module.partition(".")[0])
    libraries = imported - sys.stdlib_module_names - FROM_SYSTEM - own
    packages = {name: set(map(canonical, providers.get(name, [name]))) for name in libraries}
    return {name for name in libraries if not packages[name] & declared}


def test_the_package_declares_its_libraries():
    assert undeclared(["python"], extras=[]) == {"ai_edge_litert", "pandas", "torch"}
    assert undeclared(["python"], extras=["dataframes", "train"]) == set()


def test_the_tests_and_benchmarks_declare_theirs():
    assert undeclared(["tests", "benchmarks", "scripts"], PROJECT["optional-dependencies"]) == set()
