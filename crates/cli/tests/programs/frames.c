// Frames that are large, over-aligned or of varying size, and more live values than registers.
#include <string.h>

#include "check.h"

OPAQUE void fill(void *memory, int byte, size_t size) { memset(memory, byte, size); }
OPAQUE int is_aligned(void *memory, uintptr_t align) { return (uintptr_t)memory % align == 0; }
OPAQUE int tenth(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j) { return j - a; }

OPAQUE int large(int seed) {
    char low[70000], high[70000];
    fill(low, seed, sizeof low), fill(high, seed + 1, sizeof high);
    return low[0] + low[69999] + high[0] + high[69999];
}

OPAQUE int varying(int size, int b, int c, int d, int e, int f, int g, int h, int on_the_stack) {
    _Alignas(128) char aligned[3];
    int sum = 0;
    fill(aligned, 1, sizeof aligned);
    /* The stack would overflow unless each turn gave its array back. */
    for (int turn = 0; turn < 3000; turn++) {
        char array[size];
        fill(array, 2, size);
        sum += tenth(1, 0, 0, 0, 0, 0, 0, 0, 0, 2) + array[0];
    }
    CHECK(is_aligned(aligned, 128) && is_aligned(__builtin_alloca_with_align(size, 512), 64));
    return sum + aligned[2] + on_the_stack;
}

#define EACH(step) step(0) step(1) step(2) step(3) step(4) step(5) step(6) step(7) step(8) step(9) \
    step(10) step(11) step(12) step(13) step(14) step(15) step(16) step(17) step(18) step(19) \
    step(20) step(21) step(22) step(23) step(24) step(25) step(26) step(27) step(28) step(29) \
    step(30) step(31) step(32) step(33)
#define DECLARE(n) int whole##n = HIDE(int, n); double real##n = HIDE(double, n);
#define ADVANCE(n) whole##n += turn * n; real##n += whole##n;
#define VERIFY(n) CHECK(whole##n == 7 * n && real##n == 15 * n);

OPAQUE void crowded(int turns) {
    EACH(DECLARE)
    for (int turn = 0; turn < turns; turn++) {
        EACH(ADVANCE)
        is_aligned(0, 1);
    }
    EACH(VERIFY)
}

int main(void) {
    CHECK(large(3) == 14);
    CHECK(varying(5001, 0, 0, 0, 0, 0, 0, 0, 40) == 9041);
    crowded(4);
}
