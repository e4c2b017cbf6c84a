"""What a kernel says of itself."""

from typing import NamedTuple

# The kinds of a parameter, as in native/parameters.hpp.
VALUE, POINTER, INTEGER, UNKNOWN = range(4)
# DLPack's codes for the types of numbers.
INT, UNSIGNED, FLOAT, OPAQUE, BFLOAT, COMPLEX, BOOL = range(7)
_STEMS = {
    INT: "int",
    UNSIGNED: "uint",
    FLOAT: "float",
    BFLOAT: "bfloat",
    COMPLEX: "complex",
}
_NAMES = {BOOL: "bool", 10: "float8_e4m3fn", 12: "float8_e5m2"}


def type_name(code: int, bits: int) -> str:
    """As NumPy and PyTorch have it."""
    return _NAMES.get(code) or f"{_STEMS.get(code, 'opaque')}{bits}"


class Parameter(NamedTuple):
    """`type` is as in C++, and empty where the code does not tell. Only PTX that people wrote has a
    `name`. The fields after `size` are for anysm's own use."""

    position: int
    name: str
    type: str
    size: int
    kind: int
    code: int
    bits: int
    lanes: int
    alignment: int
    is_written: bool

    @property
    def element(self) -> str:
        return type_name(self.code, self.bits)


class Report(NamedTuple):
    """How a kernel got onto the GPU. anysm_report in anysm.h explains the fields."""

    origin: str
    verdict: str
    variant: str
    input: str
    compiler: str
    rules: str
    miss: str
    sm: int
    cuda_arch: int
    registers: int
    max_block_size: int
    static_shared_bytes: int
    local_bytes: int
    spill_bytes: int
    cache_seconds: float
    compile_seconds: float
    assemble_seconds: float
    load_seconds: float
