"""Adds to the package's metadata the NumPy that this machine's GNU Radio can load.

Debian 12's GNU Radio fails to import beside NumPy 2, and conda-forge's is built for it, so no one
fixed requirement suits both.
"""

import subprocess
import sys
from collections.abc import Mapping
from typing import Any


def numpy_requirement() -> str:
    # The interpreter under every virtual environment is the one that GNU Radio was installed for.
    python = sys._base_executable  # type: ignore[attr-defined]
    probe = [python, "-I", "-c", "import numpy; print(numpy.__version__)"]
    result = subprocess.run(probe, capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(f"{python} has no NumPy; use the Python that GNU Radio is installed for")
    return "numpy>=1.24,<2" if result.stdout.startswith("1.") else "numpy>=2"


def dynamic_metadata(settings: Mapping[str, Any], project: Mapping[str, Any]) -> dict[str, Any]:
    return {"dependencies": [numpy_requirement()]}


def dynamic_wheel(settings: Mapping[str, Any]) -> dict[str, bool]:
    return {"dependencies": True}


if __name__ == "__main__":
    print(numpy_requirement())
