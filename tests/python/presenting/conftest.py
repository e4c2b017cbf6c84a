"""Builds gate.cu in many ways, and runs it on the fake driver and the fake runtime."""

import functools
import os
import re
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parents[2] / "cases/programs"
NVCC = Path(os.environ["ANYSM_TOOLKIT_DIR"]) / "cuda-13/bin/nvcc"
RUNTIME = os.environ["LD_LIBRARY_PATH"].split(":")[0]


class Printed(dict):
    """The program's words like told=120, with its status and its messages."""

    def __init__(self, done):
        words = re.findall(r"(\w+)=(\d+)", done.stdout)
        super().__init__((name, int(value)) for name, value in words)
        self.status, self.out, self.said = done.returncode, done.stdout, done.stderr

    def has(self, **wanted):
        assert {name: self.get(name) for name in wanted} == wanted, self.said
        return self


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Takes for each module the SMs of its code, as in "90 120+PTX 100-virtual", and g++'s flags."""
    folder = tmp_path_factory.mktemp("built")

    @functools.cache
    def compile_module(sms, defines):
        flags = []
        for sm in sms.split():
            number = sm.removesuffix("+PTX").removesuffix("-virtual")
            codes = [f"sm_{number}"] * (not sm.endswith("-virtual"))
            codes += [f"compute_{number}"] * (sm != number)
            flags += ["-gencode", f"arch=compute_{number},code=[{','.join(codes)}]"]
        output = folder / f"{compile_module.cache_info().misses}.o"
        command = [NVCC, "-c", "-Xcompiler=-fPIC", *flags, *defines, "-o", output]
        subprocess.run([*command, PROGRAMS / "gate.cu"], check=True)
        return output

    def link(output, sms, other=None, *, flags=(), static=False):
        defines = tuple(flag for flag in flags if flag.startswith(("-D", "-X")))
        objects = [compile_module(sms, defines)]
        objects += [compile_module(other, ("-DOTHER",))] if other else []
        runtime = ["-lcudart_static"] if static else ["-lcudart", "-ltorch_cuda"]
        rest = [flag for flag in flags if flag not in defines]
        output.parent.mkdir(parents=True, exist_ok=True)
        command = ["g++", *objects, *rest, f"-L{RUNTIME}", *runtime, "-ldl"]
        subprocess.run([*command, "-o", output], check=True)
        return output

    return link


@pytest.fixture
def run(tmp_path, tmp_path_factory):
    """Runs a command on fake GPUs of these SMs."""
    cache = tmp_path_factory.getbasetemp() / "cache"

    def run_command(*command, gpus=(90,), **variables):
        machine = ";".join(f"gpu={sm} Fake" for sm in gpus)
        settings = {"ANYSM_FAKE_DRIVER": machine, "ANYSM_CACHE_DIR": str(cache)}
        environment = os.environ | settings | variables
        return Printed(
            subprocess.run(
                command, env=environment, cwd=tmp_path, capture_output=True, text=True
            )
        )

    return run_command
