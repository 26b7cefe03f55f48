// A function that the loader chooses. The C library has no such thing on MIPS.
// except: mips32
#include "check.h"

static int chosen(int value) { return value + 1; }
static void *resolve(void) { return chosen; }
int indirect(int) __attribute__((ifunc("resolve")));

int main(void) {
    int (*volatile pointer)(int) = indirect;
    CHECK(indirect(1) == 2 && pointer(2) == 3);
}
