// Inline assembly on x86: constraints, modifiers, both dialects, `asm goto` and module-level assembly.
// targets: x86-64 x86-32
#include "check.h"

__asm__(".text\n.globl forty_two\n.type forty_two, @function\nforty_two: movl $42, %eax\nret\n");
int forty_two(void);

OPAQUE uint32_t low_half_swapped(uint64_t wide) {
    uint32_t result;
    __asm__("mov %1, %0\n\tbswap %0" : "=r"(result) : "r"((uint32_t)wide));
    return result;
}

OPAQUE int is_below(unsigned a, unsigned b) {
    int below;
    __asm__("cmp %2, %1" : "=@ccb"(below) : "r"(a), "r"(b));
    return below;
}

OPAQUE int is_zero(int value) {
    __asm__ goto("testl %0, %0\n\tjz %l1" : : "r"(value) : "cc" : zero);
    return 0;
zero:
    return 1;
}

int main(void) {
    CHECK(forty_two() == 42);
    CHECK(low_half_swapped(0x1122334455667788) == 0x88776655);
    CHECK(is_below(1, 2) && !is_below(2, 2));
    CHECK(is_zero(0) && !is_zero(3));

    uint32_t low, high;
    __asm__("mull %3" : "=a"(low), "=d"(high) : "0"(HIDE(uint32_t, 0x80000001)), "rm"(HIDE(uint32_t, 6)) : "cc");
    CHECK(low == 6 && high == 3);

    uint32_t bytes = HIDE(uint32_t, 0x1234);
    __asm__("xchgb %h0, %b0" : "+Q"(bytes));
    CHECK(bytes == 0x3412);
    __asm__("roll %1, %0\n\tshll %%cl, %0" : "+r"(bytes) : "I"(8), "c"(HIDE(int, 4)) : "cc");
    CHECK(bytes == 0x3412000);

    int counter = 5, old = 2;
    __asm__ volatile("lock xaddl %0, %1" : "+r"(old), "+m"(counter) : : "memory", "cc");
    CHECK(old == 5 && counter == 7);

    char copy[4] = "", *to = copy;
    const char *from = "abc";
    size_t count = sizeof copy;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
    CHECK(copy[2] == 'c' && count == 0);

    double root;
    __asm__("sqrtsd %1, %%xmm3\n\tmovaps %%xmm3, %0" : "=x"(root) : "x"(HIDE(double, 49)) : "xmm3");
    CHECK(root == 7);

    for (int i = 0; i < 10; i++) {
        long double scaled, exponent, significand;
        __asm__("fscale" : "=t"(scaled) : "0"(HIDE(long double, 3)), "u"(HIDE(long double, 4)));
        __asm__("fxtract" : "=t"(significand), "=u"(exponent) : "0"(scaled));
        CHECK(significand == 1.5 && exponent == 5);
        __asm__("fistpl %0" : "=m"(counter) : "t"(scaled) : "st");
        CHECK(counter == 48);
    }

    unsigned leaf = 0, b, c, d;
    __asm__ volatile("cpuid" : "+a"(leaf), "=b"(b), "=c"(c), "=d"(d));
    CHECK(leaf >= 1);

    // Each mention loads the variable anew.
    volatile int twice = 20;
    __asm__("addl %1, %0" : "=c"(c) : "c"(twice), "c"(twice) : "cc");
    CHECK(c == 40);
}
