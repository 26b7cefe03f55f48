"""A fast code generator: LLVM IR to native code, without LLVM.

>>> compile("define i32 @twice(i32 %a) { %b = add i32 %a, %a  ret i32 %b }")["twice"](21)
42
"""

import ctypes
import warnings
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, Literal, Protocol

from . import _native
from ._arguments import PARAMETERS, RESULTS
from ._native import Error

__all__ = ["Code", "Error", "Jit", "TranslationWarning", "compile", "translate"]

Recipe = Literal["O2", "Om1"]


class Module(Protocol):
    """A module whose str() is its LLVM text, as llvmlite's are."""

    @property
    def triple(self) -> str: ...


Input = bytes | bytearray | memoryview | str | Module


class TranslationWarning(UserWarning):
    """Something doubtful in a module that was translated all the same."""


def _warn(messages: list[str]) -> None:
    for message in messages:
        warnings.warn(message, TranslationWarning, stacklevel=3)


def _bytes_of(ir: Input) -> bytes:
    if isinstance(ir, bytes | bytearray | memoryview):
        return bytes(ir)
    if not isinstance(ir, str) and not hasattr(ir, "triple"):
        raise TypeError(f"expected LLVM bitcode, text or a module, not {type(ir).__name__}")
    return str(ir).encode()


def translate(
    ir: Input,
    *,
    recipe: Recipe = "O2",
    target: str | None = None,
    cpu: str | None = None,
    features: str = "",
    threads: int | None = None,
    assembly: bool = False,
    sandbox: bool = False,
) -> bytes:
    """An object file, or assembly text, for the module's own target unless another is named."""
    output, messages = _native.Options(recipe, target, cpu, features, threads).translate(
        _bytes_of(ir), assembly, sandbox
    )
    _warn(messages)
    return output


class Code:
    """A module in memory. It stays there as long as this object or any of its functions does."""

    def __init__(self, native: _native.Code, ir: bytes, jit: "Jit | None") -> None:
        self._native, self._ir, self._jit = native, ir, jit

    def address(self, name: str) -> int:
        """The address of an exported function or variable. It lasts only as long as this object."""
        return self._native.address(name)

    def function(self, name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
        """An exported function with these ctypes types. It runs without the interpreter's lock."""
        function: Any = ctypes.CFUNCTYPE(None)(self.address(name))
        function.restype, function.argtypes, function.code = result, parameters, self

        def call(*arguments: object) -> Any:
            # ctypes would pass on any further ones.
            if len(arguments) != len(parameters):
                raise TypeError(f"{name} takes {len(parameters)} arguments, not {len(arguments)}")
            return function(*arguments)

        return call

    def __getitem__(self, name: str) -> Callable[..., Any]:
        """An exported function with the types that the IR gives it."""
        self.address(name)
        result, *parameters = self._prototypes.get(name, ["?"])
        if result not in RESULTS or not PARAMETERS.keys() >= set(parameters):
            raise TypeError(f"{name} is no C function of plain numbers and pointers; give its types to Code.function")
        return self.function(name, RESULTS[result], *(PARAMETERS[parameter] for parameter in parameters))

    @cached_property
    def _prototypes(self) -> dict[str, list[str]]:
        return dict(_native.prototypes(self._ir))


class Jit:
    """A compiler into memory, and the names that its modules share. Any number of threads may use it at once."""

    def __init__(
        self, *, recipe: Recipe = "O2", cpu: str | None = None, features: str = "", threads: int | None = None
    ) -> None:
        self._native = _native.Jit(_native.Options(recipe, None, cpu, features, threads))
        self._defined: list[object] = []

    def define(self, name: str, value: Any) -> None:
        """Offers later modules a ctypes function, which is kept alive, or an address."""
        self._native.define(name, value if isinstance(value, int) else ctypes.cast(value, ctypes.c_void_p).value or 0)
        self._defined.append(value)

    def make_replaceable(self, name: str) -> None:
        """Lets each later module that exports this function replace it."""
        self._native.make_replaceable(name)

    def add(self, ir: Input) -> Code:
        """Translates a module, links it with the earlier ones and the process, and runs its constructors."""
        data = _bytes_of(ir)
        code, messages = self._native.add(data)
        _warn(messages)
        return Code(code, data, self)


@cache
def _first_jit(recipe: Recipe) -> _native.Jit:
    """It stays empty, and holds the buffers that its siblings share."""
    return _native.Jit(_native.Options(recipe, None, None, "", None))


def compile(ir: Input, *, recipe: Recipe = "O2") -> Code:
    """Puts one module in memory, in a JIT of its own."""
    data = _bytes_of(ir)
    code, messages = _first_jit(recipe).sibling().add(data)
    _warn(messages)
    return Code(code, data, None)
