// clang: -Xclang -no-implicit-float
// honours: noimplicitfloat
// integers lacks x86-64 x86-32: xmm
// integers lacks x86-32: fild
// integers lacks arm32: vld
// integers lacks arm32: vst
// integers lacks aarch64: q0
// integers lacks aarch64: cnt
// variadic has x86-64: testb %al, %al

#include <stdarg.h>

#include "check.h"

struct small { long words[8]; };
struct large { char bytes[300]; };

OPAQUE int last(struct large block) { return block.bytes[299]; }

OPAQUE int integers(struct small *to, struct small *from, struct large *large, _Atomic uint64_t *wide) {
    *to = *from;
    *from = (struct small){0};
    return last(*large) + __builtin_popcountll(*wide);
}

OPAQUE double variadic(double first, ...) {
    va_list list;
    va_start(list, first);
    return first + va_arg(list, double);
}

int main(void) {
    struct small from = {{[7] = 3}}, to;
    struct large large = {{[299] = 10}};
    _Atomic uint64_t wide = 0x300000001;
    CHECK(integers(&to, &from, &large, &wide) == 13 && to.words[7] == 3 && from.words[7] == 0);
    CHECK(variadic(1.5, 2.0) == 3.5);
    return 0;
}
