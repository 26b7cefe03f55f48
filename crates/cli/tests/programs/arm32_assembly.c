// Inline assembly on ARM32: each kind of constraint and modifier, `asm goto`, and module-level assembly.
// targets: arm32
// clang: -mfpu=neon

#include "check.h"

typedef int32_t words __attribute__((vector_size(16)));

__asm__(".text\n.global tripled\n.type tripled, %function\ntripled:\n add r0, r0, r0, lsl #1\n bx lr");
int tripled(int);

static void core_registers(void) {
    int sum, tied = HIDE(int, 5);
    __asm__("add %0, %1, %2 @ a comment" : "=r"(sum) : "r"(HIDE(int, 40)), "I"(2));
    CHECK(sum == 42);
    __asm__("mov %0, #1\n add %0, %0, %1\n add %0, %0, %1" : "=&r"(sum) : "r"(tied));
    CHECK(sum == 11);
    __asm__("mvn r4, #%B1\n add %0, %0, r4" : "+r"(tied) : "i"(-7) : "r4", "cc");
    CHECK(tied == -2);
    register int first __asm__("r0") = 3, seventh __asm__("r7") = 4;
    __asm__("add r0, r0, r7" : "+r"(first) : "r"(seventh) : "ip", "lr");
    CHECK(first == 7);
}

static void pairs_and_memory(void) {
    uint64_t cell = 0x1111111122222222, loaded, product;
    __asm__("ldrexd %0, %H0, %1\n clrex" : "=&r"(loaded) : "Q"(cell));
    CHECK(loaded == 0x1111111122222222);
    __asm__("umull %Q0, %R0, %1, %1" : "=r"(product) : "r"(HIDE(uint32_t, 1 << 20)));
    CHECK(product == 1ull << 40);
    __asm__("strd %1, %H1, %0" : "=m"(cell) : "r"(product) : "r2");
    CHECK(cell == product);
}

static void float_registers(void) {
    float single = HIDE(float, 1.5f);
    double twice = HIDE(double, 2.25);
    words lanes = {1, 2, 3, HIDE(int, 4)};
    __asm__("vadd.f32 %0, %0, %0" : "+t"(single));
    __asm__("vmov.f64 d8, %P1\n vadd.f64 %P0, d8, d8" : "=w"(twice) : "w"(twice) : "d8");
    __asm__("vswp %e0, %f0\n vadd.i32 %q0, %q0, %q0" : "+w"(lanes));
    CHECK(single == 3 && twice == 4.5 && lanes[0] == 6 && lanes[3] == 4);
}

OPAQUE int is_odd(int number) {
    __asm__ goto("tst %0, #1\n bne %l[odd]" : : "r"(number) : "cc" : odd);
    return 0;
odd:
    return 1;
}

int main(void) {
    core_registers();
    pairs_and_memory();
    float_registers();
    CHECK(is_odd(3) && !is_odd(8));
    CHECK(tripled(14) == 42);
}
