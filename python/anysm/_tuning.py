"""Chooses the fastest values for a kernel's defines. The measuring is src/launch/tuner.cpp's."""

import os
import re
import struct
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from . import Error, Kernel, Module, _bad_argument, _native, _paths, _spec
from ._arrays import Array, Misfit, is_array, read_array
from ._parameters import BFLOAT, COMPLEX, FLOAT, OPAQUE

if TYPE_CHECKING:
    from ._options import Path

_Answer = TypeVar("_Answer")
# As native/tuning.cpp takes it.
_Output = tuple[int, int, int, int, bytes]
# What a trial has used stays alive here until the next begins, since its data is put back later.
_trial = threading.local()


class Tuned(NamedTuple):
    """`origin` is "measured", "stored", "nearest" (another GPU's choice) or "default"."""

    kernel: Kernel
    defines: dict[str, Any]
    origin: str


def tune(
    path: "Path | Iterable[Path]",
    name: str,
    *,
    defines: Mapping[str, Any],
    run: Callable[[Kernel, dict[str, Any]], Any] | None = None,
    where: Callable[[dict[str, Any]], object] | None = None,
    size: object = "",
    file: "Path" = "",
    scratch: Iterable[Any] = (),
    tolerance: float = 0,
    again: bool = False,
    device: int | None = None,
    **options: Any,
) -> Tuned:
    """The kernel with the values that are stored for this GPU, or else with the fastest.

    defines: {"BLOCK": [64, 128], "RADIUS": 3}; each list starts with its default
    run: run(kernel, defines) launches once, and returns the outputs that must agree. The arrays
        that it gives to the kernel have their old contents again afterwards. Without it nothing
        is measured, and a GPU that has no choice gets the nearest one's, or else the defaults
    where: where(defines) says whether these values go together
    size: a label for the problem, such as (1920, 1080); each has its own choice
    file: a text file that choices are read from and added to, for `embed` to ship
    scratch: arrays that the kernel writes through a struct or a table of pointers
    tolerance: for outputs of real numbers; the default suits their type
    again: measures even if a choice is stored
    The other options are load()'s.
    """
    space = {
        key: list(values)
        for key, values in defines.items()
        if isinstance(values, Iterable) and not isinstance(values, (str, bytes))
    }
    fixed = {key: value for key, value in defines.items() if key not in space}
    scratch = list(scratch)
    failures: list[BaseException] = []

    def values_of(chosen: list[int]) -> dict[str, Any]:
        return {**defines, **{key: space[key][at] for key, at in zip(space, chosen)}}

    def guarded(work: Callable[[], _Answer]) -> _Answer | None:
        try:
            return work()
        except BaseException as error:
            failures[:] = [error]
            return None

    def allows(chosen: list[int]) -> bool | None:
        return guarded(lambda: where is None or bool(where(values_of(chosen))))

    def trial(native: _native.Module, chosen: list[int]) -> list[_Output] | None:
        _trial.held = []
        return guarded(
            lambda: run and _outputs(run(Module(native)[name], values_of(chosen)))
        )

    try:
        native, chosen, origin = _native.tune(
            _spec(_paths([path]), defines=fixed, **options),
            name,
            [[key, *map(_text, values)] for key, values in space.items()],
            os.fsencode(file),
            device,
            [_output(each, "scratch") for each in scratch],
            where and allows,
            run and trial,
            "x".join(map(str, size)) if isinstance(size, (tuple, list)) else str(size),
            tolerance,
            again,
        )
    except Error as error:
        if error.code == "cancelled" and failures:
            raise failures.pop() from None
        raise
    finally:
        _trial.held = []
        failures.clear()
    return Tuned(Module(native)[name], values_of(chosen), origin)


def offer(module: _native.Module, arguments: tuple[Any, ...]) -> None:
    """Tells the tuner the sizes of a trial launch's arrays."""
    vars(_trial).setdefault("held", []).append(arguments)
    for value in filter(is_array, arguments):
        try:
            array = read_array(value, 0)
        except (Misfit, Error):
            continue  # the launch says what is wrong with it
        module.offer(array.address, _bytes_of(array))


def _text(value: object) -> str:
    return str(int(value) if isinstance(value, bool) else value)


def _bytes_of(array: Array) -> int:
    return array.element_count * array.element_size


def _outputs(returned: Any) -> list[_Output]:
    _trial.held.append(returned)
    if isinstance(returned, Mapping):
        returned = list(returned.values())
    if isinstance(returned, (tuple, list)):
        return [output for each in returned for output in _outputs(each)]
    return [] if returned is None else [_output(returned, "an output")]


def _output(value: Any, role: str) -> _Output:
    if isinstance(value, (int, float)) and role != "scratch":
        if isinstance(value, int):
            return 0, 0, OPAQUE, 0, str(value).encode()
        return 0, 0, FLOAT, 64, struct.pack("d", value)
    try:
        if (
            getattr(value, "is_cuda", True) is False and role != "scratch"
        ):  # a tensor on the host
            value = value.detach().numpy()
        if hasattr(value, "__array_interface__") and role != "scratch":
            return 0, 0, *_element(str(value.dtype)), value.tobytes()
        if not is_array(value):
            raise Misfit(f"is a {type(value).__name__}", "give an array")
        array = read_array(value, 0)
        if not array.is_contiguous():
            raise Misfit(
                "is not contiguous", "give the whole array, or a contiguous copy"
            )
    except Misfit as error:
        cause, fix = error.args
        raise _bad_argument(
            f"{role} of the trials {cause}", fix, "invalid_argument"
        ) from None
    return array.address, _bytes_of(array), *_element(array.element), b""


def _element(name: str) -> tuple[int, int]:
    real = re.fullmatch(r"(float|bfloat|complex)(16|32|64|128)", name)
    codes = {"float": FLOAT, "bfloat": BFLOAT, "complex": COMPLEX}
    return (codes[real[1]], int(real[2])) if real else (OPAQUE, 0)
