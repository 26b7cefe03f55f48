// A numbered address space is the same memory. Only x86 gives 256 and 257 another meaning.
#include "check.h"

#define SPACE(number) __attribute__((address_space(number)))

SPACE(1) int cells[4] = {1, 2, 3, 4};
SPACE(1) int *last = &cells[3];

OPAQUE int swap(SPACE(10) int *place, int value) { return __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST); }

int main(void) {
    CHECK(swap((SPACE(10) int *)last, 7) == 4 && *(int *)&cells[HIDE(int, 3)] == 7);
#if defined(__i386__)
    CHECK(*(void *volatile SPACE(256) *)HIDE(int, 0) == __builtin_thread_pointer());
#elif !defined(__x86_64__)
    CHECK(((volatile SPACE(256) int *)(uintptr_t)last)[-1] == 3);
#endif
}
