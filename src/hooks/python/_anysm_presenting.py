"""Tells Python code that asks PyTorch about a GPU what its distribution's libraries are told.

The hooks decide, in python_callers.cpp. This runs in whatever Python the program uses, which need
not have the anysm package.
"""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from types import FrameType
from typing import Any


class PresentedProperties:
    """PyTorch's properties of a device, with some of them replaced."""

    def __init__(self, real: Any, replaced: dict[str, int]) -> None:
        self.__dict__.update(replaced, _real=real, _replaced=replaced)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_real"), name)

    def __repr__(self) -> str:
        return f"{self._real!r} presented as {self._replaced}"


@functools.lru_cache(maxsize=None)
def world_of(path: str, module: str, real_sm: int) -> tuple[int, ...]:
    """The SM, and the limits of shared memory or zeros."""
    told = (ctypes.c_int * 3)(real_sm, 0, 0)
    try:
        ask = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD).anysm_hooks_python_world
    except (OSError, AttributeError):  # this process does not have the hooks
        return tuple(told)
    search_path = "\n".join(str(folder) for folder in sys.path)
    texts = [os.fsencode(text) for text in (os.path.abspath(path), module, search_path)]
    if ask(*texts, real_sm, told) != 0:
        raise RuntimeError(f"anysm cannot read the installed files of {module}")
    return tuple(told)


def asker(frame: FrameType) -> FrameType:
    """The first frame that is not a public function of torch.cuda, which asks for its caller."""
    while (
        frame.f_back is not None
        and frame.f_globals.get("__name__") == "torch.cuda"
        and not frame.f_code.co_name.startswith(("_", "<"))
    ):
        frame = frame.f_back
    return frame


def wrap(cuda: Any) -> None:
    """Replaces torch.cuda.get_device_properties, which get_device_capability calls."""
    real_properties = getattr(cuda, "get_device_properties", None)
    if real_properties is None:
        return

    @functools.wraps(real_properties)
    def get_device_properties(*arguments: Any, **named: Any) -> Any:
        real = real_properties(*arguments, **named)
        frame = asker(sys._getframe(1))
        module = str(frame.f_globals.get("__name__"))
        if module.partition(".")[0] == "torch":
            return real
        real_sm = real.major * 10 + real.minor
        path = frame.f_globals.get("__file__") or frame.f_code.co_filename
        sm, *limits = world_of(path, module, real_sm)
        if sm == real_sm and not any(limits):
            return real
        replaced = {"major": sm // 10, "minor": sm % 10}
        names = ("shared_memory_per_block_optin", "shared_memory_per_multiprocessor")
        for name, limit in zip(names, limits):
            if limit and hasattr(real, name):
                replaced[name] = min(limit, getattr(real, name))
        return PresentedProperties(real, replaced)

    cuda.get_device_properties = get_device_properties
