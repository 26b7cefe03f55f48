// targets: x86-64 aarch64
// peer: -O2 -DPEER
// Variadic functions in the convention of Windows, called to and from clang's own code.
#include "check.h"

#define WINDOWS __attribute__((ms_abi, noinline))
#ifdef PEER
#define OWN(name) peer_##name
#define OTHER(name) our_##name
#else
#define OWN(name) our_##name
#define OTHER(name) peer_##name
#endif

static double pairs(int count, __builtin_ms_va_list list) {
  double total = 0;
  while (count--) {
    total = 2 * total + __builtin_va_arg(list, double);
    total += __builtin_va_arg(list, int);
  }
  return total;
}

#define DEFINE(name, start, ...)                   \
  WINDOWS double OTHER(name)(__VA_ARGS__, ...);    \
  WINDOWS double OWN(name)(__VA_ARGS__, ...) {     \
    __builtin_ms_va_list list;                     \
    __builtin_ms_va_start(list, count);            \
    double total = start + pairs(count, list);     \
    __builtin_ms_va_end(list);                     \
    return total;                                  \
  }
DEFINE(first, 0, int count)
DEFINE(after_float, x + y, double x, float y, int count)
DEFINE(after_stack, a + h, long a, long b, long c, long d, long e, long f, long g, double h, int count)

#define PAIRS 5, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5
void OTHER(calls)(void);
void OWN(calls)(void) {
  CHECK(OTHER(first)(PAIRS) == 98.5);
  CHECK(OTHER(after_float)(100, 0.25f, PAIRS) == 198.75);
  CHECK(OTHER(after_stack)(1, 2, 3, 4, 5, 6, 7, 0.5, PAIRS) == 100);
}

#ifndef PEER
int main(void) {
  our_calls();
  peer_calls();
}
#endif
