"""The calls into the hooks, which decide what Python code is told: see python_callers.cpp.

The files in this folder run in whatever Python the program uses, which need not have the anysm
package.
"""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from typing import Any, NamedTuple

FOLDER = os.path.dirname(__file__)


class World(NamedTuple):
    """What some code is told. A limit of 0 is the real GPU's."""

    sm: int
    shared_per_block: int = 0
    shared_per_multiprocessor: int = 0
    true_sm: int = 0  # for Triton, unless it is `--present none`


def hook(name: str) -> Any:
    """None if this process does not have the hooks."""
    try:
        return getattr(ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD), name)
    except (OSError, AttributeError):
        return None


def install() -> None:
    if hook("anysm_hooks_use_driver") is None:
        path = os.path.join(FOLDER, os.pardir, os.pardir, "libanysm_hooks.so.0")
        ctypes.CDLL(path, os.RTLD_GLOBAL).anysm_hooks_install()


@functools.lru_cache(maxsize=None)
def world_of(path: str, module: str, real_sm: int) -> World:
    ask, told = hook("anysm_hooks_python_world"), (ctypes.c_int * 3)(real_sm, 0, 0)
    search_path = "\n".join(str(folder) for folder in sys.path)
    texts = [os.fsencode(text) for text in (os.path.abspath(path), module, search_path)]
    if ask is not None and ask(*texts, real_sm, told) != 0:
        raise RuntimeError(f"anysm cannot read the installed files of {module}")
    return World(*told)


@functools.lru_cache(maxsize=None)
def triton_world(real_sm: int, usable_sm: int) -> World:
    ask, told = hook("anysm_hooks_triton_world"), (ctypes.c_int * 4)(real_sm, 0, 0, 0)
    if ask is not None:
        ask(real_sm, usable_sm, told)
    return World(*told)


def real_sm(device: Any = None) -> int:
    """Of a device as PyTorch names it."""
    ask = sys.modules["torch.cuda"].get_device_properties
    real = getattr(ask, "__wrapped__", ask)(device)
    return int(real.major * 10 + real.minor)


@functools.lru_cache(maxsize=None)
def warn_of_unexpected(package: str, lack: str, consequence: str) -> None:
    version = getattr(sys.modules.get(package), "__version__", "")
    if os.environ.get("ANYSM_LOG") not in ("off", "error"):
        print(
            f"anysm: warning: {package} {version} is not as anysm expects, since {lack}. "
            f"It is left alone, so {consequence}\n  fix: update anysm",
            file=sys.stderr,
        )
