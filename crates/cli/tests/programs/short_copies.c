// Copies, fills and comparisons of constant size touch exactly their bytes, at any alignment.
#include <stdio.h>
#include <string.h>

enum { SIZE = 1400 };
static unsigned char actual[SIZE], expected[SIZE];
static volatile int one = 1, pattern = 0xa5;
static int failures;

static void reset(void) {
  for (int i = 0; i < SIZE; i++) actual[i] = expected[i] = (unsigned char)(i * 7 + i / 251);
}

static void check(const char *what, int size) {
  if (memcmp(actual, expected, SIZE * one) != 0) failures++, printf("%s of %d\n", what, size);
  reset();
}

#define CHECK(N)                                                                                 \
  __attribute__((noinline)) static void check_##N(int at) {                                      \
    memcpy(actual + at, actual + 700, N), memcpy(expected + at, expected + 700, N * one);        \
    check("memcpy", N);                                                                          \
    memmove(actual + at + 3, actual + at, N), memmove(expected + at + 3, expected + at, N * one); \
    check("memmove", N);                                                                         \
    memset(actual + at, 0x5a, N), memset(expected + at, 0x5a, N * one);                          \
    memset(actual + 700, pattern, N), memset(expected + 700, pattern, N * one);                  \
    check("memset", N);                                                                          \
    __builtin_memcpy_inline(actual + at, actual + 700, N), memcpy(expected + at, expected + 700, N * one); \
    __builtin_memset_inline(actual + 700, pattern, N), memset(expected + 700, pattern, N * one); \
    check("inline", N);                                                                          \
    for (int changed = at - 1; changed <= at + N; changed++) {                                   \
      actual[changed] ^= 0x80;                                                                   \
      failures += (memcmp(actual + at, expected + at, N) == 0) != (changed < at || changed == at + N); \
      actual[changed] ^= 0x80;                                                                   \
    }                                                                                            \
  }

#define SIZES(X) X(1) X(2) X(3) X(5) X(7) X(8) X(11) X(15) X(16) X(17) X(23) X(31) X(45) X(64) X(127) X(600)
SIZES(CHECK)

int main(void) {
  reset();
#define RUN(N) check_##N(at);
  for (int at = one; at < 5; at++) { SIZES(RUN) }
  return failures != 0;
}
