// The x87 unit: arithmetic, conversions, comparisons and calls with 80-bit floats.
// targets: x86-64 x86-32
#include <stdarg.h>

#include "check.h"

typedef long double Long;

OPAQUE Long mix(Long a, double b, int c, Long d) { return (a - b) / (d - c) * -a; }
OPAQUE _Complex long double swapped(_Complex long double z) { return __builtin_complex(__imag__ z, __real__ z); }
OPAQUE Long pick(int first, Long a, Long b) { return first ? a : b; }

OPAQUE Long total(int count, ...) {
    va_list list;
    va_start(list, count);
    Long sum = 0;
    while (count--) sum += va_arg(list, Long);
    va_end(list);
    return sum;
}

int main(void) {
    CHECK(mix(10, 4, 3, 5) == -30);
    _Complex long double z = swapped(__builtin_complex(1.0L, 2.0L));
    CHECK(__real__ z == 2 && __imag__ z == 1);
    CHECK(pick(1, 3, 4) == 3 && pick(0, 3, 4) == 4);
    CHECK(total(3, 0x1p63L, 1.0L, -0x1p63L) == 1);
    // An ignored result must not stay on the stack, which has room for eight.
    for (int i = 0; i < 20; i++) pick(i, 1, 2);

    CHECK((int64_t)HIDE(Long, -0x7fffffffffffffffL) == -0x7fffffffffffffff && (int)HIDE(Long, -2.9L) == -2);
    CHECK((uint64_t)HIDE(Long, 0xfffffffffffffffeUL) == 0xfffffffffffffffe);
    CHECK((Long)HIDE(uint64_t, -1) == 0x1p64L - 1 && (Long)HIDE(int64_t, -3) == -3);
    CHECK((float)HIDE(Long, 0.1L) == 0.1f && (double)HIDE(Long, 0.1L) == 0.1);
    CHECK(__builtin_fabsl(HIDE(Long, -2)) == 2 && __builtin_copysignl(HIDE(Long, 2), HIDE(Long, -1)) == -2);

    Long nan = HIDE(Long, __builtin_nanl("")), one = HIDE(Long, 1);
    CHECK(nan != nan && !(nan < one) && !(nan >= one) && one < HIDE(Long, 2) && one <= HIDE(Long, 1));
}
