"""Ship a CUDA kernel once; run it on any SM.

    ops = anysm.load("ops.cu")
    ops["saxpy"](y, x, 2.0, y.numel(), threads=y.numel())

Kernels are compiled for the GPU at first use, and cached on disk. Messages go to the logger
"anysm".
"""

# All that a first launch does not need is imported later, and that includes `typing`.
import os
import sys

from . import _native
from ._native import Kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping
    from typing import Any

    from typing_extensions import Unpack

    from ._hooks import install
    from ._jax import jax_call
    from ._options import Options, Path
    from ._parameters import Parameter, Report
    from ._tool import Result, check, cmake_prefix, embed, warm
    from ._tuning import Tuned, tune
    from ._variable import Variable

__all__ = [
    "ArgumentError",
    "Error",
    "Kernel",
    "Module",
    "Parameter",
    "Report",
    "Result",
    "Tuned",
    "Variable",
    "check",
    "cmake_prefix",
    "compile",
    "compile_source",
    "embed",
    "install",
    "jax_call",
    "load",
    "load_source",
    "tune",
    "warm",
]
__version__ = _native.version
_IMPORTED_LATER = {
    "install": "_hooks",
    "Parameter": "_parameters",
    "Report": "_parameters",
    "Result": "_tool",
    "check": "_tool",
    "cmake_prefix": "_tool",
    "warm": "_tool",
    "embed": "_tool",
    "jax_call": "_jax",
    "tune": "_tuning",
    "Tuned": "_tuning",
    "Variable": "_variable",
}


class Error(RuntimeError):
    """Any failure. `code` is its stable name, such as "no_driver", and `fix` says what to do."""

    def __init__(self, message: str, code: str = "internal", fix: str = "") -> None:
        super().__init__(message)
        self.code, self.fix = code, fix


class ArgumentError(Error, TypeError, ValueError):
    """An argument that the kernel or the function cannot take. Nothing was launched."""


def _bad_argument(cause: str, fix: str, code: str = "signature") -> ArgumentError:
    return ArgumentError(f"{cause}\n  fix: {fix}", code, fix)


class Module:
    """Kernels and variables that were loaded together. `module[name]` is a Kernel."""

    def __init__(self, native: _native.Module) -> None:
        self._native = native
        self._kernels: dict[str, Kernel] = {}

    def __getitem__(self, name: str) -> Kernel:
        """Builds and loads a kernel, named as in C++: "ns::blur<float, 3>".

        A template gets the arguments that its name lacks from each call, and is built then.
        """
        try:
            return self._kernels[name]
        except KeyError:
            pass
        native = self._native
        is_open = native.lacks_template_arguments(name)
        return self._kernels.setdefault(
            name, (native.deferred_kernel if is_open else native.kernel)(name)
        )

    def __contains__(self, name: object) -> bool:
        """Whether module[name] finds a kernel or a template. It may have to build it."""
        if not isinstance(name, str):
            return False
        stem, has_arguments, _ = name.partition("<")
        if has_arguments and not self._native.lacks_template_arguments(stem):
            return name in list(self)
        try:
            return bool(self[name])
        except Error as error:
            if error.code != "not_found":
                raise
            return False

    def __iter__(self) -> "Iterator[str]":
        """The names of its kernels. Of templates, those that `instantiate` listed are among them."""
        return iter(self._native.kernel_names())

    def __copy__(self) -> "Module":
        return self

    def __deepcopy__(self, memo: object) -> "Module":
        return self

    def variable(self, name: str, device: "int | None" = None) -> "Variable":
        """A __device__ or __constant__ variable, on that GPU or else on the current one."""
        from ._variable import Variable

        return Variable(self._native, name, device)

    def preload(self, *names: str) -> None:
        """Starts to build and load these kernels, or all, in the background."""
        self._native.preload(list(names))

    def ready(self) -> bool:
        """Whether the work in the background is done."""
        return self._native.ready()

    def wait(self) -> None:
        """Waits for the work in the background, and raises its first failure."""
        self._native.wait()

    def reload(self) -> bool:
        """If a file has changed, switches the kernels to the new code and says so.

        A broken edit raises once, and the old code stays.
        """
        return self._native.reload()


def load(*paths: "Path", **options: "Unpack[Options]") -> Module:
    """Reads source, PTX, cubins, fatbins or packages, which are linked together.

    Nothing is compiled until a kernel is looked up. The options are:

    defines: {"RADIUS": 3, "FAST": True}, or a list such as ["RADIUS=3"]
    include_dirs, headers: folders; {"name.h": text}
    options: NVRTC's, such as ["--use_fast_math"]
    instantiate: templates to compile together, so that they share the module's variables
    variants: best first, each like {"name": "fused", "sms": "70-", "files": "fused.cu"}
    lowering, assume_safe, lto, specialize_later: the module's flags
    settings: in place of environment variables, such as {"ANYSM_CACHE_DIR": "cache"}
    """
    return Module(_native.load(_spec(_paths(paths), **options)))


def load_source(
    text: str, name: str = "source.cu", **options: "Unpack[Options]"
) -> Module:
    """As load(), for CUDA source or PTX in a string. `name` is for messages."""
    return Module(_native.load(_spec([(name, _encoded(text))], **options)))


def compile(
    *paths: "Path",
    arch: "int | str",
    driver: "int | str" = "",
    **options: "Unpack[Options]",
) -> bytes:
    """The cubin for an SM such as 86 or "sm_90a", through the cache. It needs no GPU.

    With `driver`, such as 535, it is one that this driver loads. The options are load()'s.
    """
    return _native.compile(_spec(_paths(paths), **options), str(arch), str(driver))


def compile_source(
    text: str,
    name: str = "source.cu",
    *,
    arch: "int | str",
    driver: "int | str" = "",
    **options: "Unpack[Options]",
) -> bytes:
    """As compile(), for CUDA source or PTX in a string."""
    return _native.compile(
        _spec([(name, _encoded(text))], **options), str(arch), str(driver)
    )


# Pickles name these two.
def _unpickle_module(package: bytes) -> _native.Module:
    return _native.load(_spec([("pickled.anysm", package)]))


def _unpickle_kernel(module: _native.Module, name: str) -> Kernel:
    return module.deferred_kernel(name)


def _listed(items: "Any") -> "list[Any]":
    return [items] if isinstance(items, (str, bytes, os.PathLike)) else list(items)


def _paths(paths: "Any") -> "list[Any]":
    return [os.fsencode(path) for item in _listed(paths) for path in _listed(item)]


def _encoded(text: "str | bytes") -> bytes:
    return text if isinstance(text, bytes) else text.encode()


def _defines(defines: "Any") -> list[str]:
    if not hasattr(defines, "items"):
        return _listed(defines)
    wanted = ((name, value) for name, value in defines.items() if value is not False)
    return [
        name if value is True or value is None else f"{name}={value}"
        for name, value in wanted
    ]


def _settings(settings: "Mapping[str, object] | None") -> dict[str, str]:
    """Each as an environment variable would have it. An empty one counts as not given."""

    def text(value: object) -> str:
        if isinstance(value, (bytes, os.PathLike)):
            return os.fsdecode(value)
        return (
            ""
            if value is None
            else str(int(value) if isinstance(value, bool) else value)
        )

    return {text(name): text(value) for name, value in (settings or {}).items()}


def _variant(
    files: "Any", name: str = "", sms: str = ""
) -> "tuple[str, str, list[Any]]":
    return name, str(sms), _paths(files)


def _spec(
    inputs: "list[Any]",
    *,
    defines: "Any" = (),
    include_dirs: "Any" = (),
    headers: "Mapping[str, str] | None" = None,
    options: "Any" = (),
    instantiate: "Any" = (),
    variants: "Iterable[Any]" = (),
    lowering: bool = True,
    assume_safe: bool = False,
    lto: bool = False,
    specialize_later: bool = False,
    settings: "Mapping[str, object] | None" = None,
) -> "tuple[Any, ...]":
    # Spelled as the tool spells them, so that `anysm warm` makes the same keys.
    words = [_encoded(f"-D{define}") for define in _defines(defines)]
    words += [b"--include-path=" + folder for folder in _paths(include_dirs)]
    return (
        inputs,
        [_variant(**variant) for variant in variants],
        words + _listed(options),
        [(name, _encoded(text)) for name, text in (headers or {}).items()],
        _listed(instantiate),
        [os.fsencode(part) for item in _settings(settings).items() for part in item],
        lowering,
        assume_safe,
        lto,
        specialize_later,
    )


def _log(level: int, message: str) -> None:
    level *= 10  # Python's number for it
    if level >= 30 or "logging" in sys.modules:
        import logging

        logging.getLogger("anysm").log(level, "%s", message)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _IMPORTED_LATER:
            raise AttributeError(f"module 'anysm' has no attribute {name!r}")
        return getattr(
            __import__(f"anysm.{_IMPORTED_LATER[name]}", fromlist=[name]), name
        )

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
