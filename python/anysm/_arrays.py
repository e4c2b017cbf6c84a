"""Reads an array of any framework, without a copy."""

import math
import re
import sys
from typing import Any, NamedTuple

from . import _native
from ._parameters import BOOL, COMPLEX, FLOAT, INT, OPAQUE, UNSIGNED, type_name
from ._variable import Variable

_CODES = {"i": INT, "u": UNSIGNED, "f": FLOAT, "c": COMPLEX, "b": BOOL}
_CUDA, _PINNED, _MANAGED = 2, 3, 13  # DLPack's kinds of device
_LEGACY_STREAM = 1  # what both protocols call the stream that CUDA calls 0


class Misfit(Exception):
    """Takes what completes "the argument ...", and a fix."""


class Array(NamedTuple):
    address: int
    element: str
    element_size: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # in elements
    device: int | None  # None if every GPU can reach it
    stream: int | None = None  # the one that its framework works on
    is_read_only: bool = False
    capsule: object = None  # which keeps it alive

    @property
    def element_count(self) -> int:
        return math.prod(self.shape)

    @property
    def element_alignment(self) -> int:
        """1 if the element's name does not tell."""
        number = re.fullmatch(r"(u?int|b?float|complex)(16|32|64|128)", self.element)
        return int(number[2]) // (16 if number[1] == "complex" else 8) if number else 1

    def is_contiguous(self) -> bool:
        step = 1
        for size, stride in reversed(list(zip(self.shape, self.strides or ()))):
            if size != 1 and stride != step:
                return self.element_count == 0
            step *= size
        return True


def is_array(value: object) -> bool:
    return hasattr(type(value), "__dlpack__") or _has_interface(value)


def _has_interface(value: object) -> bool:
    """Asking a Variable for it would wait for the GPU."""
    return isinstance(value, Variable) or hasattr(value, "__cuda_array_interface__")


def knows_its_stream(value: object) -> bool:
    """Otherwise it is read through DLPack, which is told the stream of the launch."""
    return _is_of(value, "torch", "Tensor") or (
        not _is_of(value, "jax", "Array") and _has_interface(value)
    )


def read_array(value: Any, stream: int) -> Array:
    if isinstance(value, Variable):
        return Array(value.address, "uint8", 1, (value.size,), None, value.device)
    if _is_of(value, "torch", "Tensor"):
        return _read_tensor(value)
    return (
        _read_interface(value)
        if knows_its_stream(value)
        else _read_dlpack(value, stream)
    )


def framework_streams(device: int | None) -> list[int]:
    """The current streams of the frameworks in use, but for the default stream."""
    streams = set()
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch is not None and torch.cuda.is_initialized():
        streams.add(torch.cuda.current_stream(device).cuda_stream)
    if cupy is not None:
        streams.add(cupy.cuda.get_current_stream(-1 if device is None else device).ptr)
    # Whoever has chosen a stream works there, and a capture allows no wait for the default one.
    return sorted(streams - {0})


def _is_of(value: object, package: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(package), name, ()))


def _read_tensor(tensor: Any) -> Array:
    torch = sys.modules["torch"]
    if not tensor.is_cuda:
        raise Misfit(
            f"is on the device '{tensor.device}'", "move it to the GPU with .cuda()"
        )
    if tensor.layout != torch.strided:
        raise Misfit("is not a dense tensor", "call .to_dense()")
    if tensor.is_conj() or tensor.is_neg():
        raise Misfit(
            "is a conjugate or negated view", "call .resolve_conj().resolve_neg()"
        )
    return Array(
        tensor.data_ptr(),
        str(tensor.dtype).removeprefix("torch."),
        tensor.element_size(),
        tuple(tensor.shape),
        tensor.stride(),
        tensor.device.index,
        torch.cuda.current_stream(tensor.device).cuda_stream,
    )


def _read_interface(value: Any) -> Array:
    interface = value.__cuda_array_interface__
    address, is_read_only = interface["data"]
    order, kind, size = (
        interface["typestr"][0],
        interface["typestr"][1],
        int(interface["typestr"][2:]),
    )
    if interface.get("mask") is not None or order == ">":
        raise Misfit("is masked or big-endian", "convert it to a plain array")
    element = type_name(_CODES.get(kind, OPAQUE), 8 * size)
    if kind not in _CODES and hasattr(value, "dtype"):
        element = str(
            value.dtype
        )  # such as bfloat16, for which the interface has no letter
    strides = interface.get("strides")
    stream = interface.get("stream")
    return Array(
        address,
        element,
        size,
        tuple(interface["shape"]),
        strides and tuple(0 if stride % size else stride // size for stride in strides),
        _native.device_of(address) if address else None,
        0 if stream == _LEGACY_STREAM else stream,
        is_read_only,
    )


def _read_dlpack(value: Any, stream: int) -> Array:
    kind, device = value.__dlpack_device__()
    if kind not in (_CUDA, _PINNED, _MANAGED):
        raise Misfit("is not on a CUDA GPU", "move it there")
    order = {} if kind == _PINNED else {"stream": stream or _LEGACY_STREAM}
    try:
        capsule = value.__dlpack__(max_version=(1, 0), copy=False, **order)
    except TypeError:  # before DLPack 1.0
        capsule = value.__dlpack__(**order)
    address, code, bits, lanes, shape, strides, is_read_only = _native.read_capsule(
        capsule
    )
    return Array(
        address,
        type_name(code if lanes == 1 else OPAQUE, bits * lanes),
        bits * lanes // 8,
        shape,
        strides,
        device if kind == _CUDA else None,
        is_read_only=bool(is_read_only) or _is_of(value, "jax", "Array"),
        capsule=capsule,
    )
