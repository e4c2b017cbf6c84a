"""Builds an extension that compiles itself as PTX, where it cannot be built for the GPU.

The hooks then fit that PTX, and tell the extension's host code its SM.
"""

from __future__ import annotations

import contextvars
import functools
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import _anysm_hooks

# The SMs that brought what extensions most often cannot do without.
FALLBACKS = (70, 80, 90)
NOTE = (
    "anysm_sms"  # in the build's folder: the GPU's SM, and the one that the code took
)

chosen_sm: contextvars.ContextVar[int | None] = contextvars.ContextVar(
    "sm", default=None
)


def sms_of_nvcc(extensions: Any) -> list[int]:
    nvcc = os.path.join(extensions.CUDA_HOME or "", "bin", "nvcc")
    if not os.access(nvcc, os.X_OK):
        return []
    listed = subprocess.run([nvcc, "--list-gpu-arch"], capture_output=True, text=True)
    return sorted({int(sm) for sm in re.findall(r"compute_(\d+)", listed.stdout)})


def candidates(real_sm: int, true_sm: int, known: list[int]) -> list[int | None]:
    """The SMs to build PTX for, in their order. None leaves the choice to PyTorch."""

    def nearest(sm: int) -> int:
        return next((other for other in known if other >= sm), known[-1])

    first = nearest(true_sm)
    newer = sorted({nearest(sm) for sm in FALLBACKS if nearest(sm) > first})
    return [None if first == real_sm else first, *newer]


def has_user_chosen(options: dict[str, Any]) -> bool:
    flags = options.get("extra_cuda_cflags") or ()
    return os.environ.get("TORCH_CUDA_ARCH_LIST", "") not in ("", "native") or any(
        re.match(r"\s*--?(arch|gpu-architecture|gencode|generate-code)", flag)
        for flag in flags
    )


def build_for_some_sm(extensions: Any, build: Any, options: dict[str, Any]) -> Any:
    cuda = sys.modules["torch.cuda"]
    if not options["with_cuda"] or has_user_chosen(options) or not cuda.is_available():
        return build(**options)
    real_sm = min(map(_anysm_hooks.real_sm, range(cuda.device_count())))
    true_sm = _anysm_hooks.triton_world(real_sm, 0).true_sm
    known = sms_of_nvcc(extensions)
    if true_sm == 0 or not known:
        return build(**options)

    # Each start builds again, and must not begin with an SM that has failed.
    note = Path(options["build_directory"], NOTE)
    noted = note.read_text() if note.exists() else ""
    sms = candidates(real_sm, true_sm, known)
    sms.sort(key=lambda sm: f"{true_sm} {sm}" != noted)
    errors = []
    for sm in sms:
        token = chosen_sm.set(sm)
        try:
            result = build(**options)
        except RuntimeError as error:
            errors.append(error)
            continue
        finally:
            chosen_sm.reset(token)
        if errors:
            note.write_text(f"{true_sm} {sm}")
        return result
    raise errors[0]


def wrap(extensions: Any) -> None:
    build = getattr(extensions, "_write_ninja_file_and_build_library", None)
    own_flags = getattr(extensions, "_get_cuda_arch_flags", None)
    names = inspect.signature(build).parameters if build is not None else {}
    if (
        build is None
        or own_flags is None
        or not {"build_directory", "with_cuda"} <= set(names)
    ):
        _anysm_hooks.warn_of_unexpected(
            "torch",
            "torch.utils.cpp_extension builds in another way",
            "extensions are built for the real GPU",
        )
        return

    @functools.wraps(own_flags)
    def arch_flags(*arguments: Any, **named: Any) -> Any:
        sm = chosen_sm.get()
        if sm is None:
            return own_flags(*arguments, **named)
        return [f"-gencode=arch=compute_{sm},code=compute_{sm}"]

    @functools.wraps(build)
    def build_library(*arguments: Any, **named: Any) -> Any:
        options = dict(inspect.signature(build).bind(*arguments, **named).arguments)
        return build_for_some_sm(extensions, build, options)

    extensions._get_cuda_arch_flags = arch_flags
    extensions._write_ninja_file_and_build_library = build_library
