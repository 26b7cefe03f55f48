// What a kernel does, which `features.rs` also builds without some registers: it copies, clears and moves
// floats, but computes with none.

#include <stdarg.h>

#include "check.h"

struct small { long words[4]; };
struct medium { char bytes[150]; };
struct large { char bytes[1001]; };
typedef int four __attribute__((vector_size(16)));

OPAQUE void copy(struct small *to, const struct small *from) { *to = *from; }
OPAQUE void clear(struct small *block) { *block = (struct small){0}; }
OPAQUE int ends_of_medium(struct medium block) { return block.bytes[0] + block.bytes[149]; }
OPAQUE int ends_of_large(struct large block) { return block.bytes[0] + block.bytes[1000]; }
OPAQUE void add(four *sum, const four *more) { *sum += *more; }
OPAQUE void pick(double *to, const volatile double *a, const volatile double *b, int first) {
    double x = *a, y = *b;
    *to = first ? x : y;
}

OPAQUE long sum(int count, ...) {
    va_list list;
    va_start(list, count);
    long total = 0;
    while (count--) total += va_arg(list, int);
    va_end(list);
    return total;
}

OPAQUE int next(void) {
    static int counter;
    return ++counter;
}

OPAQUE int many_live_values(void) {
    int a = next(), b = next(), c = next(), d = next(), e = next(), f = next(), g = next(), h = next();
    int i = next(), j = next(), k = next(), l = next(), m = next();
    return (((((((((((a * m ^ b) * m ^ c) * m ^ d) & 255) * m ^ e) * m ^ f) * m ^ g) & 255) * m ^ h) + i) * j + k) * l;
}

int main(void) {
    struct small from = {{1, 2, 3, 4}}, to;
    copy(&to, &from);
    CHECK(to.words[0] == 1 && to.words[3] == 4);
    clear(&to);
    CHECK(to.words[0] == 0 && to.words[3] == 0);

    static struct medium medium = {{[0] = 3, [149] = 4}};
    static struct large large = {{[0] = 5, [1000] = 6}};
    CHECK(ends_of_medium(medium) == 7 && ends_of_large(large) == 11);

    four total = {1, 2, 3, 4}, more = {10, 20, 30, 40};
    add(&total, &more);
    CHECK(total[0] == 11 && total[3] == 44);

    // A signalling NaN must keep its bits.
    union { uint64_t bits; double value; } a = {0x7ff0000000000001}, b = {2}, picked;
    pick(&picked.value, &a.value, &b.value, 1);
    CHECK(picked.bits == a.bits);
    pick(&picked.value, &a.value, &b.value, 0);
    CHECK(picked.bits == 2);

    static _Atomic uint64_t wide;
    wide = HIDE(uint64_t, 0x8000000100000002);
    CHECK(wide == 0x8000000100000002);

    CHECK(sum(9, 1, 2, 3, 4, 5, 6, 7, 8, 9) == 45);
    CHECK(many_live_values() == 387132);
    return 0;
}
