/* Every kind of indirect call and jump. */

#include "check.h"

OPAQUE int add(int a, int b) { return a + b; }

OPAQUE int apply(int (*function)(int, int), int value) { return function(value, 1) + 1; }

OPAQUE int forward(int (*function)(int, int), int value) { return function(value, 2); }

#ifdef __i386__
#define IN_REGISTERS __attribute__((regparm(3)))
#else
#define IN_REGISTERS
#endif

OPAQUE IN_REGISTERS int add_three(int a, int b, int c) { return a + b + c; }

OPAQUE int pick(int index, int value) {
  switch (index) {
    case 0: return value + 3;
    case 1: return value * 5;
    case 2: return value ^ 9;
    case 3: return value << 2;
    case 4: return value / 3;
    default: return 0;
  }
}

/* A leaf with a frame, which a thunk's call must not overwrite. */
OPAQUE int interpret(const char *code) {
  static const void *const steps[] = {&&stop, &&count};
  volatile int counts[4] = {0, 0, 0, 40};
  goto *steps[(int)*code++];
count:
  counts[3]++;
  goto *steps[(int)*code++];
stop:
  return counts[3];
}

int main(void) {
  CHECK(apply(add, 1) == 3 && forward(add, 1) == 3 && pick(1, 2) == 10 && interpret("\1\1") == 42);
  CHECK(HIDE(__typeof__(&add_three), add_three)(1, 2, 3) == 6 && getenv("PATH"));
}
