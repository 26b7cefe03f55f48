// An overflow reaches the guard before any other local.
// honours: sspstrong
// clang: -fstack-protector-strong
#include <stdint.h>
#include "check.h"

struct Plain { long a, b, c, d; };

__attribute__((weak)) int in_order(void *scalar, void *plain, void *small, void *large) {
  uintptr_t a = (uintptr_t)scalar, b = (uintptr_t)plain, c = (uintptr_t)small, d = (uintptr_t)large;
  return a < c && b < c && c < d;
}

// unexposed lacks: __stack_chk_fail
int unexposed(int x) {
  volatile int local = x;
  return local;
}

// main has: __stack_chk_fail
int main(void) {
  char large[12];
  struct { short pair[2]; } small;
  struct Plain plain;
  int scalar;
  CHECK(in_order(&scalar, &plain, &small, large));
  CHECK(unexposed(3) == 3);
}
