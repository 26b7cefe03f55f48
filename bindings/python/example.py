"""Builds a loop with llvmlite's IR builder, and runs it on a NumPy array."""

import numpy
from llvmlite import ir

import subzero


def sum_of_squares() -> ir.Module:
    double, index = ir.DoubleType(), ir.IntType(64)
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(double, [double.as_pointer(), index]), "sum_of_squares")
    numbers, count = function.args
    entry, test, body, done = (function.append_basic_block() for _ in range(4))
    builder = ir.IRBuilder(entry)
    builder.branch(test)

    builder.position_at_end(test)
    position, total = builder.phi(index), builder.phi(double)
    builder.cbranch(builder.icmp_signed("<", position, count), body, done)

    builder.position_at_end(body)
    number = builder.load(builder.gep(numbers, [position]))
    position.add_incoming(index(0), entry)
    position.add_incoming(builder.add(position, index(1)), body)
    total.add_incoming(double(0), entry)
    total.add_incoming(builder.fadd(total, builder.fmul(number, number)), body)
    builder.branch(test)

    builder.position_at_end(done)
    builder.ret(total)
    return module


if __name__ == "__main__":
    numbers = numpy.arange(100.0)
    code = subzero.compile(sum_of_squares())
    total = code["sum_of_squares"](numbers, len(numbers))
    assert total == numbers @ numbers
    print(total)
