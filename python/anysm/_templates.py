"""Finds the kernel that a deferred one stands for: a template's instance for a call's types."""

import ctypes
from typing import Any

from . import ArgumentError, Error, Kernel, _bad_argument, _native
from ._arrays import Misfit, is_array, read_array

# For the names that NumPy and PyTorch give to types.
CPP_TYPES = {
    "bool": "bool",
    "int8": "signed char",
    "uint8": "unsigned char",
    "int16": "short",
    "uint16": "unsigned short",
    "int32": "int",
    "uint32": "unsigned int",
    "int64": "long long",
    "uint64": "unsigned long long",
    "float16": "__half",
    "bfloat16": "__nv_bfloat16",
    "float32": "float",
    "float64": "double",
    "complex64": "cuda::std::complex<float>",
    "complex128": "cuda::std::complex<double>",
    "float8_e4m3fn": "__nv_fp8_e4m3",
    "float8_e5m2": "__nv_fp8_e5m2",
}
_PLAIN = {bool: ("bool", False), int: ("long long", True), float: ("double", True)}
# A type as in C++, and whether the other arguments may override it.
Type = tuple[str, bool]


def instance(
    module: _native.Module,
    name: str,
    known: dict[Any, Any],
    arguments: tuple[Any, ...] | None,
) -> Kernel:
    """`known` has the instances by their types and by their names."""
    if "is template" not in known:
        known["is template"] = module.lacks_template_arguments(name)
    if not known["is template"]:
        return _named(module, name, known)
    if arguments is None:
        raise _bad_argument(
            f"'{name}' is a template whose arguments come from each call",
            f"look up one instantiation, as in {name.partition('<')[0]}<float>",
        )
    # Frameworks are slow to name their types, so the key is made without that.
    key = tuple([(type(each), _mark_of(each)) for each in arguments])
    kernel: Kernel | None = known.get(key)
    if kernel is None:
        whole = whole_name(module, name, [type_of(each) for each in arguments])
        kernel = known[key] = _named(module, whole, known)
    return kernel


def whole_name(module: _native.Module, name: str, types: list[Type]) -> str:
    try:
        return module.deduce_name(name, types)
    except Error as error:
        if error.code != "signature":
            raise
        raise ArgumentError(str(error), error.code, error.fix) from None


def _named(module: _native.Module, name: str, known: dict[Any, Any]) -> Kernel:
    kernel: Kernel = known.get(name) or known.setdefault(name, module.kernel(name))
    return kernel


def _mark_of(value: Any) -> object:
    return value.dtype if hasattr(value, "dtype") else type_of(value)


def type_of(value: Any) -> Type:
    if type(value) in _PLAIN:
        return _PLAIN[type(value)]
    if isinstance(value, ctypes._SimpleCData):
        letter = memoryview(value).format[-1]
        stem = (
            "float"
            if letter in "fd"
            else "int"
            if letter in "bhilq"
            else "uint"
            if letter in "BHILQ"
            else ""
        )
        name = "bool" if letter == "?" else f"{stem}{8 * ctypes.sizeof(value)}"
        return CPP_TYPES.get(name, ""), False
    try:
        if hasattr(value, "dtype") or not is_array(value):
            element = str(getattr(value, "dtype", "")).removeprefix("torch.")
        else:
            element = read_array(value, 0).element
    except Misfit:
        return "", False
    if element not in CPP_TYPES:
        return "", False
    # A number of NumPy's has a dtype too, and unlike an array it has no __len__.
    is_pointer = hasattr(type(value), "__len__") or is_array(value)
    return CPP_TYPES[element] + "*" * is_pointer, False
