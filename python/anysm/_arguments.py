"""Checks and converts the arguments of a launch, and chooses its GPU and its stream.

native/quick_arguments.cpp does the same for the usual ones, and calls this for all others.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from . import Error, Kernel, _bad_argument, _native
from ._arrays import (
    Array,
    Misfit,
    framework_streams,
    is_array,
    knows_its_stream,
    read_array,
)
from ._parameters import OPAQUE, POINTER, VALUE, Parameter
from ._scalars import convert_scalar
from ._variable import Variable

_ADDRESS_SIZE = 8


class Prepared(NamedTuple):
    values: list[bytes]
    device: int | None
    stream: int
    then_wait: bool
    arrays: object  # alive until the launch is over


def stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        protocol = stream.__cuda_stream__
        return int((protocol() if callable(protocol) else protocol)[1])
    for name in ("cuda_stream", "ptr"):  # earlier releases of PyTorch and CuPy
        if hasattr(stream, name):
            return int(getattr(stream, name))
    raise _bad_argument(
        f"a {type(stream).__name__} is not a stream",
        "give a framework's stream, or its handle as an int",
    )


def prepare(
    kernel: Kernel, arguments: tuple[Any, ...], device: int | None, stream: int | None
) -> Prepared:
    parameters = kernel.parameters
    if len(arguments) != len(parameters):
        types = ", ".join(each.type or f"{each.size} bytes" for each in parameters)
        raise _bad_argument(
            f"'{kernel.name}' takes {len(parameters)} arguments ({types}), and was given {len(arguments)}",
            "give one for each parameter",
        )
    values = [b""] * len(parameters)
    arrays: list[Array] = []
    streams = [] if stream is None else [stream]
    # An array that must be told the stream of the launch comes after those that decide it.
    for parameter in sorted(
        parameters, key=lambda each: not knows_its_stream(arguments[each.position])
    ):
        value = arguments[parameter.position]
        with _naming(kernel, parameter):
            if not _takes_an_array(parameter) or not is_array(value):
                values[parameter.position] = convert_scalar(parameter, value)
                continue
            array = read_array(value, streams[0] if streams else 0)
            _check(parameter, array, device)
        values[parameter.position] = array.address.to_bytes(_ADDRESS_SIZE, "little")
        if not isinstance(value, Variable):  # which belongs to no framework
            arrays.append(array)
        device = array.device if device is None else device
        if stream is None and array.stream is not None and array.stream not in streams:
            streams.append(array.stream)

    if not streams and not arrays:
        streams = framework_streams(device)
    # Frameworks know nothing of each other's streams. So where they differ, the launch waits for
    # the others, and the call for the launch.
    for other in streams[1:]:
        _native.wait_for(other, device)
    # The owner of an array that names no stream expects it on the default one.
    is_elsewhere = stream is None and any(streams)
    then_wait = len(streams) > 1 or any(
        array.capsule or (is_elsewhere and array.stream is None) for array in arrays
    )
    return Prepared(values, device, streams[0] if streams else 0, then_wait, arrays)


def _takes_an_array(parameter: Parameter) -> bool:
    may_be_pointer = parameter.kind != VALUE and not parameter.type
    return parameter.kind == POINTER or (
        may_be_pointer and parameter.size == _ADDRESS_SIZE
    )


def _check(parameter: Parameter, array: Array, device: int | None) -> None:
    if None not in (device, array.device) and device != array.device:
        raise Misfit(
            f"is on the device {array.device}, and the launch on {device}",
            "move all arrays to one GPU",
        )
    if not array.is_contiguous():
        raise Misfit(
            "is not contiguous", "make a contiguous copy, as with .contiguous()"
        )
    if array.is_read_only and parameter.is_written:
        raise Misfit(
            "is read-only", "give a writable array, or declare the parameter const"
        )
    # A struct is aligned at least as its members are, which the array's elements stand for.
    alignment = parameter.alignment or array.element_alignment
    if parameter.code != OPAQUE:
        _check_elements(parameter, array)
    if array.address % alignment:
        raise Misfit(f"is not aligned to {alignment} bytes", "make a copy of it")


def _check_elements(parameter: Parameter, array: Array) -> None:
    is_pair = parameter.lanes == 2 and (parameter.element, array.element) in (
        ("float32", "complex64"),
        ("float64", "complex128"),
    )
    is_bytes = parameter.type.startswith("char") and array.element == "uint8"
    if array.element != parameter.element and not is_pair and not is_bytes:
        raise Misfit(
            f"has elements of {array.element}, not {parameter.element}",
            "convert it, or use another instantiation",
        )
    if not is_pair and array.element_count % parameter.lanes:
        raise Misfit(
            f"has {array.element_count} elements",
            f"give it a multiple of {parameter.lanes}",
        )


@contextmanager
def _naming(kernel: Kernel, parameter: Parameter) -> Iterator[None]:
    try:
        yield
    except (Misfit, Error) as error:
        if isinstance(error, Error) and error.code != "signature":
            raise
        cause, fix = (
            (str(error).splitlines()[0], error.fix)
            if isinstance(error, Error)
            else error.args
        )
        label = " ".join(filter(None, (parameter.type, parameter.name)))
        title = f"parameter {parameter.position + 1}" + (f" ({label})" if label else "")
        raise _bad_argument(
            f"the argument for {title} of '{kernel.name}' {cause}", fix
        ) from None
