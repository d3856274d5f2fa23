"""Installed by pip or by CMake, the command runs outside the checkout, with its models."""

import json
import os
import subprocess
import sys
import sysconfig
import zipfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from gnuradio import drodetect
from support_core import write_sound


def call(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def check_installation(command, python, prefix, environment):
    options = {"cwd": prefix, "env": environment}
    program = (
        "from gnuradio import drodetect; drodetect.averaged_psd(1e6); print(drodetect.__file__)"
    )
    assert call(python, "-c", program, **options).startswith(str(prefix))
    lines = call(command, "detect", write_sound(prefix / "a.wav", 5), "--json", **options)
    assert json.loads(lines.splitlines()[0])["model"].startswith("audio-default@")
    assert (prefix / "share/gnuradio/grc/blocks/drodetect_fusion.block.yml").is_file()


@pytest.mark.timeout(600)
def test_pip_builds_a_wheel_that_runs_anywhere(tmp_path):
    pip = [sys.executable, "-m", "pip"]
    call(*pip, "wheel", "--no-deps", "--no-build-isolation", "--no-index", "-w", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert "gnuradio/__init__.py" not in archive.namelist()
        metadata = archive.read(f"gr_drodetect-{drodetect.__version__}.dist-info/METADATA").decode()
    (numpy,) = [line for line in metadata.splitlines() if line.startswith("Requires-Dist: numpy")]
    assert ("<2" in numpy) == np.__version__.startswith("1.")

    prefix = tmp_path / "venv"
    call(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", prefix)
    call(*pip, "--python", prefix / "bin/python", "install", "--no-deps", "--no-index", wheel)
    # Borrow this environment's dependencies. Its link to the build tree is not followed.
    (site_packages,) = prefix.glob("lib/python3.??/site-packages")
    (site_packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    check_installation(prefix / "bin/drodetect", prefix / "bin/python", prefix, environment)


def test_cmake_installs_the_module_and_its_apps(tmp_path):
    build = Path(drodetect.__file__).parents[3]
    call("cmake", "--install", build, env=os.environ | {"DESTDIR": str(tmp_path)})
    (command,) = tmp_path.glob("**/bin/drodetect")
    (package,) = tmp_path.glob("**/gnuradio/drodetect/__init__.py")
    (library,) = tmp_path.glob("**/libgnuradio-drodetect.so")
    prefix = command.parents[1]
    paths = {"PYTHONPATH": str(package.parents[2]), "LD_LIBRARY_PATH": str(library.parent)}
    check_installation(command, sys.executable, prefix, os.environ | paths)
    assert (prefix / "include/gnuradio/drodetect/averaged_psd.h").is_file()
    assert os.access(prefix / "bin/drodetect_live.py", os.X_OK) == bool(find_spec("gnuradio.grc"))
