// targets: x86-64 x86-32
// In assembly text the length of inline assembly is only guessed, and so is the padding before a jump table.
#include "check.h"

static volatile int sink;

// The stores shift the guess, and the assembly shifts the truth.
#define DISPATCH(name, stores)                             \
  __attribute__((noinline)) static int name(int choice) { \
    volatile char byte;                                    \
    stores;                                                \
    __asm__ volatile("nop");                               \
    switch (choice) {                                      \
    case 0: return sink + 10;                              \
    case 1: return sink ^ 11;                              \
    case 2: return sink | 12;                              \
    case 3: return 13 - sink;                              \
    case 4: return sink * 3 + 14;                          \
    case 5: return sink * sink + 15;                       \
    }                                                      \
    return 0;                                              \
  }

DISPATCH(none, )
DISPATCH(one, byte = 0)
DISPATCH(two, byte = 0; byte = 0)
DISPATCH(three, byte = 0; byte = 0; byte = 0)
DISPATCH(four, byte = 0; byte = 0; byte = 0; byte = 0)

int main(void) {
  for (volatile int i = 0; i < 6; i++) CHECK(none(i) + one(i) + two(i) + three(i) + four(i) == 5 * (10 + i));
  return 0;
}
