"""usage: look_up.py library|driver FILE SYMBOL...

Prints those of the kernels that can be had, through anysm's Python package or from the driver.
"""

import ctypes
import sys

door, file, *symbols = sys.argv[1:]
if door == "library":
    import anysm

    module = anysm.load(file)
    for symbol in symbols:
        try:
            module[symbol]
            print(symbol)
        except anysm.Error as error:
            print(error, file=sys.stderr)
else:
    driver = ctypes.CDLL("libcuda.so.1")
    context, module, function = (ctypes.c_void_p() for _ in range(3))
    assert driver.cuInit(0) == 0
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    driver.cuCtxSetCurrent(context)
    with open(file, "rb") as ptx:
        if driver.cuModuleLoadData(ctypes.byref(module), ptx.read()) != 0:
            symbols = []
    for symbol in symbols:
        found = ctypes.byref(function)
        registers = ctypes.c_int()  # the fake driver gives a trap none
        if driver.cuModuleGetFunction(found, module, symbol.encode()) == 0:
            driver.cuFuncGetAttribute(ctypes.byref(registers), 4, function)
        if registers:
            print(symbol)
