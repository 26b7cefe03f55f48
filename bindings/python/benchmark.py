"""Times the example's module from its text to a callable function, beside llvmlite's MCJIT."""

import ctypes
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy
from llvmlite import binding

import subzero
from example import sum_of_squares

TURNS = 200


def by_subzero(text: str) -> Callable[..., Any]:
    return subzero.compile(text)["sum_of_squares"]


def by_llvmlite(text: str) -> Callable[..., Any]:
    machine = binding.Target.from_default_triple().create_target_machine()
    engine = binding.create_mcjit_compiler(binding.parse_assembly(text), machine)
    engine.finalize_object()
    prototype = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p, ctypes.c_int64)
    function = prototype(engine.get_function_address("sum_of_squares"))
    return lambda numbers, count, engine=engine: function(numbers.ctypes.data, count)


def main() -> None:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    text, numbers = str(sum_of_squares()), numpy.arange(100.0)
    seconds: dict[Callable[[str], Callable[..., Any]], list[float]] = {by_subzero: [], by_llvmlite: []}
    for _ in range(TURNS):
        for compiler, times in seconds.items():
            start = time.perf_counter()
            function = compiler(text)
            times.append(time.perf_counter() - start)
            assert function(numbers, len(numbers)) == numbers @ numbers
            del function
    ours, theirs = (1e6 * statistics.median(times) for times in seconds.values())
    print(f"Subzero {ours:.0f} µs, llvmlite {theirs:.0f} µs: {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
