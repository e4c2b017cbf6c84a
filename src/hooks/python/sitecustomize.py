"""Every Python under `anysm run` imports this as it starts, so it does as little as it can.

It waits for the modules in WATCHED to be imported, and then lets the files beside it adapt them.
anysm.install() runs it too, under another name.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

FOLDER = os.path.dirname(__file__)
# For each module, ours and the function in it that gets that module.
WATCHED = {
    "torch.cuda": ("_anysm_presenting", "wrap"),
    "torch.utils.cpp_extension": ("_anysm_extensions", "wrap"),
    "triton": ("_anysm_triton", "wrap_triton"),
    "torch._inductor": ("_anysm_triton", "reach_workers"),
    "torch._inductor.runtime.static_cuda_launcher": ("_anysm_triton", "wrap_launcher"),
    "torch._inductor.runtime.static_triton_launcher": (
        "_anysm_triton",
        "wrap_launcher",
    ),
}


def import_ours(name: str) -> "ModuleType":
    sys.path.insert(0, FOLDER)
    try:
        return __import__(name)
    finally:
        sys.path.remove(FOLDER)


def adapt(name: str, module: "ModuleType") -> None:
    ours, function = WATCHED[name]
    getattr(import_ours(ours), function)(module)


class AnysmImportWatcher:
    """A finder that leaves the finding to the others, and has the watched modules adapted."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in WATCHED:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            find = getattr(finder, "find_spec", None)
            spec = find and find(name, path, target)
            if spec is not None:
                spec.loader = spec.loader and WrappingLoader(spec)
                return spec
        return None


class WrappingLoader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, spec: "ModuleSpec") -> None:
        self.spec = spec
        self.loader: "Any" = spec.loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self.loader, name)

    def exec_module(self, module: "ModuleType") -> None:
        self.spec.loader = module.__loader__ = self.loader
        self.loader.exec_module(module)
        adapt(self.spec.name, module)


def start() -> None:
    if any(type(finder).__name__ == "AnysmImportWatcher" for finder in sys.meta_path):
        return
    sys.meta_path.insert(0, AnysmImportWatcher())
    for name in WATCHED.keys() & sys.modules.keys():
        adapt(name, sys.modules[name])


def import_users_sitecustomize() -> None:
    sys.path[:] = [folder for folder in sys.path if folder != FOLDER]
    ours = sys.modules.pop(__name__)
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


start()
if __name__ == "sitecustomize":
    if "ANYSM_INSTALL_HOOKS" in os.environ:  # in a worker of Inductor's
        import_ours("_anysm_hooks").install()
    import_users_sitecustomize()
