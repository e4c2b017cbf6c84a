"""The fake driver, with two GPUs, and arrays on them that speak each protocol."""

import contextlib
import ctypes as c
import math
import struct
from types import SimpleNamespace

import numpy

driver = c.CDLL("libcuda.so.1")
driver.cuInit(0)


def made_on(gpu, function, argument):
    context, made = c.c_void_p(), c.c_void_p()
    driver.cuDevicePrimaryCtxRetain(c.byref(context), gpu)
    driver.cuCtxPushCurrent_v2(context)
    assert function(c.byref(made), c.c_size_t(argument)) == 0
    driver.cuCtxPopCurrent_v2(c.byref(context))
    return made.value


def new_stream(gpu=0):
    return made_on(gpu, driver.cuStreamCreate, 0)


def count_calls(name):
    return driver.fake_count_calls(name.encode())


KERNEL = c.CFUNCTYPE(c.c_double, c.c_uint, c.POINTER(c.POINTER(c.c_void_p)))


@contextlib.contextmanager
def kernels_run_as(function):
    """It gets the block's width and the first argument's floats, and gives milliseconds."""
    callback = KERNEL(
        lambda block, arguments: function(block, floats_at(arguments[0][0]))
    )
    driver.fake_run_kernels_with(callback)
    try:
        yield
    finally:
        driver.fake_run_kernels_with(None)


def floats_at(address):
    return numpy.ctypeslib.as_array((c.c_float * 8).from_address(address))


def last_launch():
    text = c.create_string_buffer(4096)
    driver.fake_last_launch(text, c.c_size_t(len(text)))
    gpu, stream, grid, block, shared, *arguments = text.value.decode().split()
    return SimpleNamespace(
        gpu=int(gpu),
        stream=int(stream),
        grid=grid,
        block=block,
        shared=int(shared),
        arguments=[bytes.fromhex(each) for each in arguments],
    )


class Tensor(c.Structure):
    _fields_ = [
        ("data", c.c_void_p),
        ("kind", c.c_int),
        ("device", c.c_int),
        ("dimensions", c.c_int),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.c_void_p),
        ("strides", c.c_void_p),
        ("offset", c.c_uint64),
    ]


class Versioned(c.Structure):
    _fields_ = [
        ("version", c.c_uint32 * 2),
        ("unused", c.c_void_p * 2),
        ("flags", c.c_uint64),
        ("tensor", Tensor),
    ]


new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(
    ("PyCapsule_New", c.pythonapi)
)


class Memory:
    def __init__(
        self, dtype="f4", shape=(8,), gpu=0, step=1, read_only=False, stream=None
    ):
        self.dtype, self.shape, self.gpu = numpy.dtype(dtype), shape, gpu
        self.read_only, self.stream = read_only, stream
        self.strides = [
            step * math.prod(shape[axis + 1 :]) for axis in range(len(shape))
        ]
        self.address = made_on(gpu, driver.cuMemAlloc_v2, 4096)
        self.pointer = struct.pack("P", self.address)
        self.sizes = [(c.c_int64 * len(shape))(*each) for each in (shape, self.strides)]
        code = "iuf..cb".index(self.dtype.kind)
        self.tensor = Tensor(
            self.address,
            2,
            gpu,
            len(shape),
            code,
            8 * self.dtype.itemsize,
            1,
            *map(c.addressof, self.sizes),
        )


class ByInterface(Memory):
    @property
    def __cuda_array_interface__(self):
        return {
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (self.address, self.read_only),
            "strides": tuple(each * self.dtype.itemsize for each in self.strides),
            "stream": self.stream,
            "version": 3,
        }


class ByCapsule(Memory):
    def __dlpack_device__(self):
        return 2, self.gpu

    def __dlpack__(self, stream, max_version, copy):
        self.told = stream
        self.held = Versioned((1, 0), (0, 0), self.read_only, self.tensor)
        return new_capsule(c.addressof(self.held), b"dltensor_versioned", None)


@c.PYFUNCTYPE(c.c_int, c.py_object, c.POINTER(Tensor))
def view(array, tensor):
    tensor[0] = array.tensor
    ByExchange.current_stream = array.stream
    return 0


@c.PYFUNCTYPE(c.c_int, c.c_int, c.c_int, c.POINTER(c.c_void_p))
def current_stream(_kind, _device, stream):
    stream[0] = ByExchange.current_stream
    return 0


EXCHANGE_NAME = b"dlpack_exchange_api"  # the capsule does not copy it
exchange = (c.c_void_p * 7)(
    1, 0, 0, 0, 0, *(c.cast(f, c.c_void_p) for f in (view, current_stream))
)


class ByExchange(ByInterface):
    """As PyTorch's tensors are: what the quick way does not take goes the other."""

    __torch_function__ = None
    __dlpack_c_exchange_api__ = new_capsule(c.addressof(exchange), EXCHANGE_NAME, None)
