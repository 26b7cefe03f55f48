// targets: x86-32
// clang: -mregparm=3 -ffreestanding -fno-pic
// subzero: --relocation-model=static
// link: -no-pie
// honours: NumRegisterParameters

#include <stddef.h>

struct block { char bytes[1000]; };

int calls;

__attribute__((weak)) void *memset(void *to, int byte, size_t size) {
    for (volatile char *next = to; size != 0; size--) *next++ = byte;
    calls += 1;
    return to;
}

// The dividend takes two registers. The divisor does not fit in the third, and goes on the stack.
__attribute__((weak)) unsigned long long __udivdi3(unsigned long long a, unsigned long long b) {
    calls += 10;
    return a == 0x500000000 && b == 0x100000000 ? 5 : 0;
}

__attribute__((weak)) void fill(struct block *block) { __builtin_memset(block, 7, sizeof *block); }

int main(void) {
    static struct block block;
    volatile unsigned long long a = 0x500000000, b = 0x100000000;
    fill(&block);
    return !(block.bytes[999] == 7 && a / b == 5 && *(volatile int *)&calls == 11);
}
