import array
import ctypes
import doctest
import gc
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest

import subzero

FIRST = "define i32 @first(ptr %p) { %v = load i32, ptr %p  store i32 0, ptr %p  ret i32 %v }"


def test_the_docstring():
    assert doctest.testmod(subzero) == (0, 1)


@pytest.mark.parametrize("recipe", ["O2", "Om1"])
def test_numbers_keep_their_types(recipe):
    code = subzero.compile(
        """define signext i8 @next(i8 signext %a) { %b = add i8 %a, 1  ret i8 %b }
           define zeroext i8 @byte(i64 %a) { %b = trunc i64 %a to i8  ret i8 %b }
           define i1 @odd(i32 %a) { %b = trunc i32 %a to i1  ret i1 %b }
           define float @half(float %a) { %b = fmul float %a, 0.5  ret float %b }""",
        recipe=recipe,
    )
    assert (code["next"](127), code["byte"](2**64 - 1), code["half"](3)) == (-128, 255, 1.5)
    assert (code["odd"](2), code["odd"](numpy.int64(3))) == (False, True)
    for wrong in (256, -129, 1.5, "1"):
        with pytest.raises(ctypes.ArgumentError):
            code["next"](wrong)
    with pytest.raises(TypeError, match="takes 1 arguments"):
        code["next"](1, 2)


def test_pointers_take_buffers():
    first = subzero.compile(FIRST)["first"]
    for buffer in (numpy.full((2, 2), 7, numpy.int32), array.array("i", [7]), bytearray(b"\7\0\0\0"), ctypes.c_int(7)):
        assert (first(buffer), first(buffer)) == (7, 0)
    for wrong in (numpy.arange(9, dtype=numpy.int32)[::2], "text", [1]):
        with pytest.raises(ctypes.ArgumentError):
            first(wrong)


def test_a_function_keeps_its_code_and_callbacks():
    jit = subzero.Jit()
    jit.define("host", ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(lambda number: number + 1))
    call = jit.add("declare i32 @host(i32) define i32 @f() { %v = call i32 @host(i32 41)  ret i32 %v }")["f"]
    del jit
    gc.collect()
    assert call() == 42


def test_threads_share_a_jit_and_replace_functions():
    jit = subzero.Jit()
    with ThreadPoolExecutor(4) as pool:
        codes = list(pool.map(lambda n: jit.add(f"define i32 @f{n}() {{ ret i32 {n} }}"), range(20)))
    assert [code[f"f{n}"]() for n, code in enumerate(codes)] == list(range(20))
    jit.make_replaceable("f3")
    jit.add("define i32 @f3() { ret i32 33 }")
    assert codes[3]["f3"]() == 33


def test_other_types_are_given_by_hand():
    class Pair(ctypes.Structure):
        _fields_ = [("a", ctypes.c_int64), ("b", ctypes.c_int64)]

    code = subzero.compile(
        "define {i64, i64} @pair() { ret {i64, i64} {i64 1, i64 2} }  define fastcc void @fast() { ret void }"
    )
    for name in ("pair", "fast"):
        with pytest.raises(TypeError, match=name):
            code[name]
    assert code.function("pair", Pair)().b == 2


def test_translation_and_its_errors():
    assert subzero.translate(FIRST.encode()).startswith(b"\x7fELF")
    assert b"ldr" in subzero.translate(FIRST, target="aarch64", assembly=True)
    with pytest.raises(subzero.Error) as caught:
        subzero.translate("define i32 @wrong() { ret i64 0 }")
    assert (caught.value.kind, caught.value.function) == ("invalid", "wrong")
    with pytest.raises(subzero.Error, match="missing"):
        subzero.compile(FIRST)["missing"]
    with pytest.raises(TypeError):
        subzero.compile(7)


def test_compiled_modules_share_no_names():
    codes = [subzero.compile(f"define i32 @f() {{ ret i32 {n} }}") for n in range(2)]
    assert [code["f"]() for code in codes] == [0, 1]


def test_warnings_reach_the_caller():
    module = 'declare i32 @rand() "dontcall-warn"="too regular"  define void @f() { call i32 @rand()  ret void }'
    for translate in (subzero.translate, subzero.compile, subzero.Jit().add):
        with pytest.warns(subzero.TranslationWarning, match="too regular") as heard:
            translate(module)
        assert [warning.filename for warning in heard] == [__file__]


def test_the_sandbox():
    assert b"%gs:" in subzero.translate(FIRST, target="x86-64", assembly=True, sandbox=True)
