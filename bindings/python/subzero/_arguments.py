"""The ctypes types that stand for LLVM's. Unlike ctypes' own, they refuse what does not fit."""

import ctypes
import operator
from typing import Any


class Pointer:
    """Takes an array or any other buffer, a ctypes pointer or object, an address, or None."""

    @staticmethod
    def from_param(value: Any) -> object:
        if (array := getattr(value, "__array_interface__", None)) is not None:
            if value.shape != () or hasattr(value, "__len__"):
                if array.get("strides") is not None and not value.flags.f_contiguous:
                    raise ValueError("the array is not contiguous")
                return ctypes.c_void_p(array["data"][0])
            value = operator.index(value)
        if isinstance(value, str):
            raise TypeError("encode a str first")
        if value is None or isinstance(value, int):
            return ctypes.c_void_p(value)
        try:
            return ctypes.c_void_p.from_param(value)
        except TypeError:
            return (ctypes.c_char * memoryview(value).nbytes).from_buffer(value)


class Integer:
    """Takes any integer that fits, as a signed or an unsigned number."""

    def __init__(self, bits: int, is_signed: bool) -> None:
        self.bits, self.is_signed = bits, is_signed

    def from_param(self, value: Any) -> object:
        number, span = operator.index(value), 1 << self.bits
        if not -span // 2 <= number < span:
            raise OverflowError(f"{number} does not fit i{self.bits}")
        number %= span
        if self.is_signed and number >= span // 2:
            number -= span
        return ctypes.c_int64(number) if self.bits == 64 else ctypes.c_int32(number)


_FLOATS = {"float": ctypes.c_float, "double": ctypes.c_double}

PARAMETERS: dict[str, Any] = {
    **_FLOATS,
    **{
        f"i{bits}{mark}": Integer(bits, mark == " signext")
        for bits in (1, 8, 16, 32, 64)
        for mark in ("", " signext", " zeroext")
    },
    "ptr": Pointer,
}

RESULTS: dict[str, Any] = {
    **_FLOATS,
    **{f"i{bits}{mark}": getattr(ctypes, f"c_int{bits}") for bits in (8, 16, 32, 64) for mark in ("", " signext")},
    **{f"i{bits} zeroext": getattr(ctypes, f"c_uint{bits}") for bits in (8, 16, 32, 64)},
    # Only the lowest bit is sure.
    **{f"i1{mark}": lambda bits: bool(bits & 1) for mark in ("", " signext", " zeroext")},
    "ptr": ctypes.c_void_p,
    "void": None,
}
