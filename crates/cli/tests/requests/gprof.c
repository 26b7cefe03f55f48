// With -pg, a function calls the C library's mcount in the way of its target, and keeps its arguments and its stack.
// honours: instrument-function-entry-inlined
// clang: -pg -meabi gnu
// link: -pg
// mix has x86-64 x86-32: call mcount
// mix has aarch64: bl _mcount
// mix has arm32: push {r0} bl __gnu_mcount_nc
// mix has mips32: addiu $sp, $sp, -8

#include "check.h"

OPAQUE double mix(int a, double b, long long c, int d, int e, int f) { return a + b + c + d + e + f; }

OPAQUE void nothing(void) {}

int main(void) {
  for (int round = 0; round < 100; round++) {
    nothing();
    CHECK(mix(round, 0.5, 2, 3, 4, 5) == round + 14.5);
  }
}
