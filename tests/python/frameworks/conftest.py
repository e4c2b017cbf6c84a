"""Runs real releases of PyTorch, built for the CPU, and of Triton, on the fake driver."""

import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
TOOLKITS = Path(os.environ["ANYSM_TOOLKIT_DIR"])


@pytest.fixture(params=["old", "new"])
def run(request, tmp_path):
    """Takes a script of this folder with its arguments, and gives what it printed."""
    python = TOOLKITS / f"torch-{request.param}/bin/python"
    if not python.exists():
        pytest.skip("tools/test.sh installs PyTorch where there is micromamba")

    def run_script(script, *arguments, sm, start=("anysm", "run", "--"), **variables):
        folders = [TOOLKITS / f"triton-{request.param}", os.environ["PYTHONPATH"]]
        settings = {
            "PYTHONPATH": ":".join(map(str, folders)),
            "ANYSM_FAKE_DRIVER": f"gpu={sm} Fake",
            "ANYSM_CACHE_DIR": str(tmp_path / "cache"),
            "TRITON_CACHE_DIR": str(tmp_path / "triton"),
            "TORCH_EXTENSIONS_DIR": str(tmp_path / "extensions"),
            "CUDA_HOME": str(TOOLKITS / "cuda-13"),
            "PYTHONDONTWRITEBYTECODE": "",
        }
        done = subprocess.run(
            [*start, python, HERE / script, *arguments],
            env=os.environ | settings | variables,
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    run_script.release = request.param
    return run_script
