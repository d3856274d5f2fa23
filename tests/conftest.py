import ctypes
import json
import subprocess
import sys
from pathlib import Path

import gnuradio.drodetect  # noqa: F401 - first, since it switches ONNX Runtime's telemetry off
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real recordings are not at ../shared/data")
    return folder


@pytest.fixture(scope="session")
def drodetect_cli():
    """Runs the command as a user does. The result's `lines` holds the output of `--json`."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "gnuradio.drodetect", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        if "--json" in arguments:
            result.lines = [json.loads(line) for line in result.stdout.splitlines()]
        return result

    return run


@pytest.fixture(autouse=True, scope="session")
def private_user_folders(tmp_path_factory):
    """Keeps default logs and caches out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_STATE_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp(name.lower())))
        yield


@pytest.fixture(autouse=True)
def usual_floating_point():
    """Native code can leave a thread flushing subnormals to zero, which Hypothesis refuses."""
    yield
    ctypes.CDLL("libm.so.6").fesetenv(ctypes.c_void_p(-1))  # FE_DFL_ENV


@pytest.fixture(scope="session")
def tone_model(tmp_path_factory):
    """A model for which a 1 kHz tone is a drone, so that tests have known answers."""
    from support_core import save_tone_model

    return save_tone_model(tmp_path_factory.mktemp("model") / "tone.onnx")
