// Division and remainder by constants agree with those by a divisor that the compiler cannot see.
#include <stdint.h>
#include <stdio.h>

static int failures;

// Values around every power of two and around multiples of the divisor at both ends of the range.
static uint64_t probe(int index, uint64_t divisor, uint64_t top) {
  uint64_t near = (uint64_t)(index % 3) - 1;
  index /= 3;
  if (index < 64) return (1ull << index) + near;
  if (index < 128) return -(1ull << (index - 64)) + near;
  uint64_t magnitude = (int64_t)divisor < 0 ? -divisor : divisor;
  uint64_t multiple = (top / magnitude - (index - 128) / 2) * magnitude;
  return (index % 2 ? multiple : -multiple) + near;
}
enum { PROBES = 3 * 140 };

#define CHECK(T, TOP, D)                                                \
  for (int i = 0; i < PROBES && (T)(D) != 0; i++) {                     \
    volatile T hidden = (T)(D);                                         \
    T x = (T)probe(i, (uint64_t)(T)(D), TOP), d = (T)(D);               \
    if (d == (T)-1 && d < 0 && x < 0 && (T)(0 - (uint64_t)x) < 0) continue; \
    if ((T)(x / d) != (T)(x / hidden) || (T)(x % d) != (T)(x % hidden)) {   \
      printf("%s: %lld by %s\n", #T, (long long)x, #D);                 \
      failures++;                                                       \
    }                                                                   \
  }

#define DIVISORS(T, TOP)                                                                            \
  __attribute__((noinline)) static void check_##T(void) {                                           \
    CHECK(T, TOP, 1) CHECK(T, TOP, 2) CHECK(T, TOP, 3) CHECK(T, TOP, 7) CHECK(T, TOP, 10)           \
    CHECK(T, TOP, 14) CHECK(T, TOP, 19) CHECK(T, TOP, 64) CHECK(T, TOP, 641) CHECK(T, TOP, 1000003) \
    CHECK(T, TOP, -1) CHECK(T, TOP, -4) CHECK(T, TOP, -7) CHECK(T, TOP, TOP / 2 + 1)                \
    CHECK(T, TOP, TOP / 2) CHECK(T, TOP, TOP - 2) CHECK(T, TOP, ~TOP)                               \
  }

DIVISORS(uint8_t, UINT8_MAX)
DIVISORS(int8_t, INT8_MAX)
DIVISORS(uint16_t, UINT16_MAX)
DIVISORS(int16_t, INT16_MAX)
DIVISORS(uint32_t, UINT32_MAX)
DIVISORS(int32_t, INT32_MAX)
DIVISORS(uint64_t, UINT64_MAX)
DIVISORS(int64_t, INT64_MAX)

#define LANES(T, D)                                                \
  for (int i = 0; i < PROBES; i++) {                               \
    typedef T Vector __attribute__((vector_size(16)));             \
    volatile T hidden = D;                                         \
    volatile Vector x = (Vector){0} + (T)probe(i, D, UINT32_MAX);  \
    volatile Vector quotient = x / (T)D, rest = x % (T)D;          \
    failures += quotient[1] != x[1] / hidden || rest[2] != x[2] % hidden; \
  }

struct Odd { char bytes[12]; };
__attribute__((noinline)) static long distance(struct Odd *from, struct Odd *to) { return to - from; }
__attribute__((noinline)) static int digits(int x, int base) { return x % base * 1000 + x / base; }

int main(void) {
  check_uint8_t(), check_int8_t(), check_uint16_t(), check_int16_t();
  check_uint32_t(), check_int32_t(), check_uint64_t(), check_int64_t();
  LANES(uint8_t, 7) LANES(int8_t, 7) LANES(uint16_t, 7) LANES(int16_t, 15) LANES(uint32_t, 7) LANES(int32_t, 7)
  LANES(int32_t, 8) LANES(uint32_t, 10)
  static struct Odd odds[9];
  volatile int last = 8, base = 10;
  failures += distance(odds, odds + last) != 8 || distance(odds + last, odds + 1) != -7;
  failures += digits(-473, base) != -3047;
  return failures != 0;
}
