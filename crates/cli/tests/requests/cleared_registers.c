// honours: zero-call-used-regs
// targets: x86-64 x86-32 aarch64
#include "check.h"
#define CLEARS(which) __attribute__((weak, zero_call_used_regs(which)))

// used has x86-64: xorl %esi, %esi
// used lacks x86-64: %r11
// used has aarch64: w1, #0
// used lacks aarch64: w9,
CLEARS("used-gpr") int used(int a, int b) { return a * b; }

// arguments has x86-64: %r9d, %r9d
// arguments has x86-64 x86-32: xorps %xmm7, %xmm7
// arguments lacks x86-64: %r10
// arguments has aarch64: w7, #0
// arguments lacks aarch64: w9,
CLEARS("all-arg") long long arguments(long long a) { return a + 1; }

// all has x86-64: %r11d, %r11d
// all has x86-64: xorps %xmm15, %xmm15
// all has x86-64 x86-32: fldz fstp
// all has aarch64: w17, #0
// all lacks aarch64: w19,
CLEARS("all") double all(double a) { return a * 2; }
CLEARS("all") long double wide(long double a) { return a * 2; }

// integers lacks x86-64 x86-32: xmm
CLEARS("all-gpr") int integers(int (*callee)(int, int), int a) { return callee(a, a); }

// skipped lacks x86-64: xorl
CLEARS("skip") int skipped(int a) { return a; }

int main(void) {
  for (int lap = 0; lap < 10; lap++) {
    CHECK(used(6, 7) == 42 && arguments(0xffffffff) == 0x100000000 && integers(used, 5) == 25);
    CHECK(all(1.5) == 3 && wide(2.5) == 5 && skipped(1) == 1);
  }
}
