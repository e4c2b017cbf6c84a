"""Has PyTorch build an extension that needs sm_80, with a mock of ninja that logs each try."""

import re
from pathlib import Path

import fake_gpu  # noqa: F401

from torch.utils import cpp_extension


def run_ninja(folder, *_, **__):
    flags = re.findall(r",code=(\w+)", Path(folder, "build.ninja").read_text())
    print("try", *sorted(flags), end="; ")
    if min(int(flag.split("_")[1]) for flag in flags) < 80:
        raise RuntimeError("Error building extension")


Path("kernel.cu").write_text("")
cpp_extension._run_ninja_build = run_ninja
cpp_extension.verify_ninja_availability = lambda: None
cpp_extension._import_module_from_library = lambda *_: None
cpp_extension.CUDA_HOME = cpp_extension._find_cuda_home()
try:
    cpp_extension.load("extension", ["kernel.cu"])
    print("built")
except RuntimeError:
    print("failed")
