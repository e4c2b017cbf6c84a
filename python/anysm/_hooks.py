"""The hooks, for extensions that know nothing of anysm."""

import ctypes
import os
import sys

from . import Error

_LIBRARIES = os.path.join(os.path.dirname(__file__), "lib")


def install() -> None:
    """Has the PTX of unchanged CUDA extensions fitted to the GPU, as `anysm run` does.

    Call it before importing PyTorch or anything else that loads the NVIDIA driver; after that it
    raises Error. It holds for this process, and for children that are forked from it.
    """
    if sys.platform == "win32":
        fix = "load the extension's PTX with anysm.load(), or use WSL"
        raise Error(
            f"anysm.install() works only on Linux\n  fix: {fix}", "unsupported", fix
        )
    try:
        driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        # Global, so that the hooks learn of each library that is loaded later.
        path = os.path.join(_LIBRARIES, "libanysm_hooks.so.0")
        hooks = ctypes.CDLL(path, os.RTLD_GLOBAL)
        hooks.anysm_hooks_install.restype = ctypes.c_char_p
        if obstacle := hooks.anysm_hooks_install():
            fix = "start the program with `anysm run`"
            raise Error(
                f"the hooks are not in use, because {obstacle.decode()}", "io", fix
            ) from None
        driver = None
    if driver is not None and not hasattr(driver, "anysm_hooks_use_driver"):
        fix = "call it before importing torch or another CUDA library, or start the program with `anysm run`"
        raise Error(
            f"anysm.install() came too late: the NVIDIA driver is already loaded\n  fix: {fix}",
            "driver",
            fix,
        )
    starter = os.path.join(_LIBRARIES, "anysm", "python", "sitecustomize.py")
    with open(starter, "rb") as source:
        code = compile(source.read(), starter, "exec")
    exec(code, {"__name__": "_anysm_start", "__file__": starter})
