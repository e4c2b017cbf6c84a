"""launch.c, through ctypes. Addresses and streams are plain integers."""

import ctypes
import logging
from ctypes import c_char_p, c_int, c_int64, c_void_p
from pathlib import Path

_library = ctypes.CDLL(str(Path(__file__).with_name("libtiny_layers.so")))


def _raise_if_failed(message, _function, _arguments):
    if message is not None:
        raise RuntimeError(message.decode(errors="replace"))


def _bind(name, *parameters):
    function = getattr(_library, name)
    function.argtypes = parameters
    function.restype = c_char_p
    function.errcheck = _raise_if_failed
    return function


@ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)
def _log(_user, level, message):
    # anysm's levels, from debug to error, are a tenth of Python's.
    logging.getLogger("tiny_layers").log(level * 10, message.decode(errors="replace"))


_bind("tiny_start", type(_log))(_log)
linear_relu = _bind("tiny_linear_relu", *[c_void_p] * 5, c_int64, c_int, c_int)
scatter_add = _bind("tiny_scatter_add", *[c_void_p] * 4, c_int64, c_int, c_int)
