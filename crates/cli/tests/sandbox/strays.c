// Every kind of access and jump, through pointers that lie outside the region. Each must end up inside.

#include <stdint.h>

#include "check.h"

#ifdef __arm__
#define OUTSIDE 0x80000000u
#else
#define OUTSIDE 0x123400000000u
#endif
#ifdef __aarch64__
#define WITHIN_BUNDLE 0
#else
#define WITHIN_BUNDLE 13
#endif
#define STRAY(pointer, by) ((__typeof__(&*(pointer)))HIDE(uintptr_t, (uintptr_t)(pointer) ^ (by)))

typedef int vector __attribute__((vector_size(16)));
struct large {
    long words[300];
};

static struct large source = {{[0] = 1, [150] = 2, [299] = 3}};
static char far[1 << 20];

OPAQUE long by_value(struct large copy) {
    return copy.words[0] + copy.words[150] + copy.words[299];
}

// The padding before it spans several bundles.
OPAQUE __attribute__((aligned(1024))) int twice(int number) {
    return 2 * number;
}

OPAQUE int by_tail_call(int (*function)(int)) {
    return function(4);
}

OPAQUE void forge_return_address(void) {
    ((volatile uintptr_t *)__builtin_frame_address(0))[1] ^= OUTSIDE | WITHIN_BUNDLE;
    twice(1);
}

OPAQUE int by_label(int which) {
    static void *const labels[] = {&&first, &&second};
    goto *STRAY((char *)labels[which], OUTSIDE | WITHIN_BUNDLE);
first:
    return 10;
second:
    return 20;
}

// The new stack pointer differs from a good one only outside the region's bits.
OPAQUE int huge_array(uintptr_t size) {
    volatile char bytes[size];
    bytes[1] = 5;
    return twice(bytes[1]);
}

int main(void) {
    volatile long words[4] = {1, 2, 3, 4};
    CHECK(*STRAY(words, OUTSIDE) == 1 && STRAY(words, OUTSIDE)[2] == 3);
    CHECK(STRAY(words, OUTSIDE)[HIDE(int, 3)] == 4 && words[HIDE(uintptr_t, OUTSIDE / sizeof(long) + 1)] == 2);
    STRAY(words, OUTSIDE)[HIDE(int, 1)] = 7;
    STRAY(far, OUTSIDE)[700001] = 8;
    CHECK(words[1] == 7 && ((volatile char *)far)[700001] == 8);

    volatile vector lanes = {1, 2, 3, 4};
    volatile double number = 1.5;
    *STRAY(&lanes, OUTSIDE) += *STRAY(&lanes, OUTSIDE);
    *STRAY(&number, OUTSIDE) *= *STRAY(&number, OUTSIDE);
    CHECK(lanes[3] == 8 && number == 2.25);
#ifndef __aarch64__ // There the copy is a call of the library.
    CHECK(by_value(*STRAY(&source, OUTSIDE)) == 6);
#endif

    long long shared = 1, expected = 3;
    __atomic_fetch_add(STRAY(&shared, OUTSIDE), 2, __ATOMIC_SEQ_CST);
    CHECK(__atomic_compare_exchange_n(STRAY(&shared, OUTSIDE), &expected, 9, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
    CHECK(__atomic_load_n(STRAY(&shared, OUTSIDE), __ATOMIC_ACQUIRE) == 9);

    CHECK(STRAY(twice, OUTSIDE | WITHIN_BUNDLE)(3) == 6 && by_tail_call(STRAY(twice, OUTSIDE | WITHIN_BUNDLE)) == 8);
    CHECK(by_label(HIDE(int, 1)) == 20);
    forge_return_address();
    CHECK(huge_array(HIDE(uintptr_t, OUTSIDE + 64)) == 10);
    return 0;
}
