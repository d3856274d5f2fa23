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


def test_cmake_installs_a_command_and_apps_that_run_the_prefixs_own_code(tmp_path):
    build, prefix = Path(drodetect.__file__).parents[3], tmp_path / "my prefix"
    call("cmake", "--install", build, "--prefix", tmp_path / "first")
    (tmp_path / "first").rename(prefix)
    command, (package,) = prefix / "bin/drodetect", prefix.glob("lib/py*/*/gnuradio/drodetect")
    assert (prefix / "include/gnuradio/drodetect/averaged_psd.h").is_file()
    # This Python can also import the build tree's package, and must not.
    environment = {"PATH": os.defpath, "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    check_installation(
        command, sys.executable, prefix, environment | {"PYTHONPATH": str(package.parents[1])}
    )
    unit = call(command, "monitor", "--systemd-unit", env=environment)
    assert f'Environment="PYTHONPATH={prefix}/' in unit
    assert all(path.stat().st_mode & 0o005 == 0o005 for path in command.parent.iterdir())

    with (package / "__init__.py").open("a") as source:
        source.write(
            "from gnuradio import gr; from . import drodetect_python; import sys\n"
            "maps = open('/proc/self/maps').read().splitlines()\n"
            "library = next(line for line in maps if 'libgnuradio-drodetect' in line)\n"
            "print(sys.executable, library[library.index('/') :], sep='\\n'); os._exit(0)\n"
        )
    (tmp_path / "link").symlink_to(command)
    programs = [command, tmp_path / "link"]
    programs += [prefix / "bin/drodetect_scene.py"] * bool(find_spec("gnuradio.grc"))
    for program in programs:
        python, library = call(program, env=environment | {"PYTHONUNBUFFERED": "1"}).splitlines()
        assert Path(python).parent == Path(sys.executable).parent
        assert Path(library).is_relative_to(prefix)
