"""Tells Python code that asks PyTorch about a GPU what its kernels are built for."""

from __future__ import annotations

import functools
import sys
from types import FrameType
from typing import Any

import _anysm_hooks
import _anysm_triton


class PresentedProperties:
    """PyTorch's properties of a device, with some of them replaced."""

    def __init__(self, real: Any, replaced: dict[str, int | str]) -> None:
        self.__dict__.update(replaced, _real=real, _replaced=replaced)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_real"), name)

    def __repr__(self) -> str:
        return f"{self._real!r} presented as {self._replaced}"


def asker(frame: FrameType) -> FrameType:
    """The first frame that is not a public function of torch.cuda, which asks for its caller."""
    while (
        frame.f_back is not None
        and frame.f_globals.get("__name__") == "torch.cuda"
        and not frame.f_code.co_name.startswith(("_", "<"))
    ):
        frame = frame.f_back
    return frame


def presented(real: Any, frame: FrameType) -> Any:
    module = str(frame.f_globals.get("__name__"))
    path = frame.f_globals.get("__file__") or frame.f_code.co_filename
    real_sm = real.major * 10 + real.minor
    replaced: dict[str, int | str] = {}
    if _anysm_triton.compiles_with_triton(module, path):
        world = _anysm_triton.world_on(real_sm)
        # Inductor's caches go by the GPU's name, and must stay right for runs without anysm.
        if world.sm != real_sm:
            replaced["name"] = f"{real.name} as sm_{world.sm}"
    elif module.partition(".")[0] == "torch":
        return real
    else:
        world = _anysm_hooks.world_of(path, module, real_sm)
    if world.sm != real_sm:
        replaced.update(major=world.sm // 10, minor=world.sm % 10)
    for name, limit in (
        ("shared_memory_per_block_optin", world.shared_per_block),
        ("shared_memory_per_multiprocessor", world.shared_per_multiprocessor),
    ):
        if 0 < limit < getattr(real, name, 0):
            replaced[name] = limit
    return PresentedProperties(real, replaced) if replaced else real


def wrap(cuda: Any) -> None:
    """Replaces torch.cuda.get_device_properties, which get_device_capability calls."""
    real_properties = getattr(cuda, "get_device_properties", None)
    if real_properties is None:
        _anysm_hooks.warn_of_unexpected(
            "torch",
            "torch.cuda has no get_device_properties",
            "Python code sees the real GPU",
        )
        return

    @functools.wraps(real_properties)
    def get_device_properties(*arguments: Any, **named: Any) -> Any:
        return presented(real_properties(*arguments, **named), asker(sys._getframe(1)))

    cuda.get_device_properties = get_device_properties
