"""Every kernel in the tests goes through every door, and the doors agree on which ones run."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[2]
LOOK_UP = [sys.executable, Path(__file__).with_name("look_up.py")]
# Whole programs, parts of projects, and texts that their tests put includes before.
NO_MODULES = {"programs", "linked", "projects", "basic.cu", "borrowed.cu"}
SOURCES = sorted(
    path for path in TESTS.rglob("*.cu") if NO_MODULES.isdisjoint(path.parts)
)
TOOLKITS = Path(os.environ["ANYSM_TOOLKIT_DIR"])
FOLDERS = {
    "cutlass.cu": TOOLKITS / "cutlass/cutlass_library/source/include",
    "eigen.cu": "/usr/include/eigen3",
    "glm.cu": "/usr/include",
}
NO_TOOLKIT = {"ANYSM_TOOLKITS": "none", "ANYSM_CACHE_DIR": "none"}


def run(*command, **variables):
    return subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True
    )


def tool(*arguments, **variables):
    return json.loads(run("anysm", *arguments, "--json", **variables).stdout)


def running(report):
    """How many kernels run, by the report of `check`."""
    (result,) = report["results"]
    return result["kernels"] - len(result["refused"])


def found_by(command, symbols, sm, **variables):
    done = run(*command, *symbols, ANYSM_FAKE_DRIVER=f"gpu={sm} Fake", **variables)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize(
    "source", SOURCES, ids=lambda path: str(path.relative_to(TESTS))
)
def test_the_doors_agree(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ANYSM_CACHE_DIR", str(tmp_path / "cache"))
    folders = [f"-I{FOLDERS[source.name]}"] if source.name in FOLDERS else []
    embedded = tool("embed", source, *folders, "-o", "k.anysm")
    assert embedded["ok"], embedded

    for sm in ("61", "75", "90") if source.parent.name == "cases" else ("61", "90"):
        given = [source, *folders, "--arch", sm, "--driver", "580"]
        checked = tool("check", *given)
        count = running(checked)
        assert tool("warm", *given)["ok"] == checked["ok"], sm
        compiled = tool("compile", *given, "-o", "k.cubin")
        assert compiled["ok"] == checked["ok"], sm
        assert not compiled["ok"] or len(compiled["kernels"]) == count, sm
        shipped = tool("check", "k.anysm", *given[-4:], "--no-toolkit")
        assert running(shipped) == count, sm

        symbols = [kernel["symbol"] for kernel in compiled.get("kernels", [])]
        python = [*LOOK_UP, "library", "k.anysm"]
        if not folders:  # which take long to compile once more
            assert found_by(python, symbols, sm) == symbols, sm
        assert found_by(python, symbols, sm, **NO_TOOLKIT) == symbols, sm

    # nvcc's PTX for Hopper has all kernels there, and on older GPUs what `check` says.
    nvcc = TOOLKITS / "cuda-13/bin/nvcc"
    arch = (
        "-arch=compute_90a" if "FEAT_SM90" in source.read_text() else "-arch=compute_90"
    )
    built = run(
        nvcc, "-ptx", arch, "--expt-relaxed-constexpr", source, *folders, "-o", "k.ptx"
    )
    assert built.returncode == 0, built.stderr
    lines = Path("k.ptx").read_text().splitlines()
    symbols = [line.split()[-1].rstrip("()") for line in lines if ".entry " in line]
    hooked = ["anysm", "run", "--", *LOOK_UP, "driver", "k.ptx"]
    assert len(found_by(hooked, symbols, "90")) == len(symbols) >= count
    expected = running(tool("check", "k.ptx", "--arch", "61", "--driver", "580"))
    assert len(found_by(hooked, symbols, "61")) == expected
