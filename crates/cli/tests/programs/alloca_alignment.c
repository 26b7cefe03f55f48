// The memory of `alloca` suits a type of the greatest alignment, however deep the stack is.
#include "check.h"

struct Aligned {
    int member __attribute__((aligned));
};

OPAQUE void check(void *memory) { CHECK((uintptr_t)memory % _Alignof(struct Aligned) == 0); }
OPAQUE void fixed(void) { check(__builtin_alloca(32)); }

OPAQUE void dynamic(int size) {
    check(__builtin_alloca(size));
    check(__builtin_alloca(size + 8));
}

OPAQUE void below(int depth) {
    volatile char padding[depth];
    padding[0] = 0;
    fixed();
    dynamic(depth);
    padding[0] = 1;
}

int main(void) {
    for (int depth = 8; depth <= 32; depth += 8) below(depth);
    return 0;
}
