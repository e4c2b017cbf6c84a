"""Every Python under `anysm run` imports this as it starts, so it does as little as it can.

It waits for `torch.cuda` to be imported, and then lets _anysm_presenting.py answer for the GPU.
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


def present_through(cuda: "ModuleType") -> None:
    from importlib.machinery import SourceFileLoader

    name = "_anysm_presenting"
    presenting = type(sys)(name)
    SourceFileLoader(name, os.path.join(FOLDER, name + ".py")).exec_module(presenting)
    presenting.wrap(cuda)


class AnysmImportWatcher:
    """A finder that leaves the finding to the others, and sees to it that torch.cuda is wrapped."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name != "torch.cuda":
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            find = getattr(finder, "find_spec", None)
            spec = find and find(name, path, target)
            if spec is not None:
                spec.loader = WrappingLoader(spec)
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
        present_through(module)


def start() -> None:
    if any(type(finder).__name__ == "AnysmImportWatcher" for finder in sys.meta_path):
        return
    sys.meta_path.insert(0, AnysmImportWatcher())
    if "torch.cuda" in sys.modules:
        present_through(sys.modules["torch.cuda"])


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
    import_users_sitecustomize()
