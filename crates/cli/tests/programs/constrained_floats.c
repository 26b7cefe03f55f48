// Constrained operations round in the current mode, and raise their own exceptions and no others.
// clang: -ffp-model=strict -Xclang -fexperimental-strict-floating-point -fno-math-errno
// link: -lm

#include <fenv.h>
#include <float.h>
#include <math.h>

#include "check.h"

static const int MODES[] = {FE_TOWARDZERO, FE_TONEAREST, FE_UPWARD, FE_DOWNWARD};
static int mode;

/* The value of an expression, whose exceptions go to `raised`. */
static int raised;
#define RUN(...) ({ feclearexcept(FE_ALL_EXCEPT); __auto_type value = (__VA_ARGS__); raised = fetestexcept(FE_ALL_EXCEPT); value; })

static uint64_t random_bits(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return state ^ state >> 29;
}

/* Long runs of equal bits make ties, carries and exact results. */
static uint64_t random_integer(void) {
  uint64_t bits = random_bits(), run = ~0ull >> random_bits() % 64;
  return (random_bits() % 2 ? bits | run : bits & ~run) >> random_bits() % 64 / (1 + random_bits() % 8);
}

static int length(uint64_t bits) { return bits ? 64 - __builtin_clzll(bits) : 0; }

/* A number without its last `dropped` bits, rounded in integers. */
static int is_inexact;
static double rounded(uint64_t magnitude, int is_negative, int dropped) {
  dropped = dropped > 0 ? dropped : 0;
  uint64_t kept = magnitude >> dropped, rest = magnitude - (kept << dropped), half = 1ull << dropped >> 1;
  is_inexact = rest != 0;
  if (is_inexact)
    kept += mode == FE_TONEAREST ? rest > half || (rest == half && kept % 2) : mode == (is_negative ? FE_DOWNWARD : FE_UPWARD);
  double result = ldexp((double)(int32_t)(kept >> 30), 30 + dropped) + ldexp((int32_t)(kept % (1 << 30)), dropped);
  return is_negative ? -result : result;
}

#define SAME(a, b) ((a) == (b) && !signbit(a) == !signbit(b))

#define FROM_INTEGER(Float, precision, Integer) { \
    Integer integer = random_bits() % 16 ? (Integer)random_integer() * (random_bits() % 2 ? 1 : -1) : 0; \
    uint64_t magnitude = integer < 0 ? -(uint64_t)integer : (uint64_t)integer; \
    double expected = rounded(magnitude, integer < 0, length(magnitude) - precision); \
    double result = RUN((Float)integer); \
    CHECK(SAME(result, expected) && raised == (is_inexact ? FE_INEXACT : 0)); \
  }

#define TO_INTEGER(Float, precision, Integer, bits) { \
    uint64_t significand = random_integer() >> (64 - precision); \
    int shift = (int)(random_bits() % bits) + 1 - length(significand), is_negative = (Integer)-1 < 0 && random_bits() % 2; \
    Float number = ldexp(significand, shift) * (is_negative ? -1 : 1); \
    Integer whole = significand == 0 ? 0 : shift < 0 ? (Integer)(significand >> -shift) : (Integer)significand << shift; \
    int has_fraction = shift < 0 && significand % (1ull << -shift) != 0; \
    CHECK(RUN((Integer)number) == (is_negative ? -whole : whole) && raised == (has_fraction ? FE_INEXACT : 0)); \
  }

#define TO_SHORT_FLOAT(Short, precision, largest_power, Float, source_precision) { \
    uint64_t significand = random_integer() >> (64 - source_precision) | 1ull << (source_precision - 1); \
    int edge = random_bits() % 2 ? largest_power : -largest_power - precision / 2, is_negative = random_bits() % 2; \
    int power = edge + (int)(random_bits() % (precision + 4)) - precision / 2 - 2, shift = power + 1 - source_precision; \
    int lost = power < 1 - largest_power ? 1 - largest_power - power : 0; \
    Float number = ldexp(significand, shift) * (is_negative ? -1 : 1); \
    double expected = ldexp(rounded(significand, is_negative, source_precision - precision + lost), shift); \
    int exceptions = is_inexact ? FE_INEXACT | (lost ? FE_UNDERFLOW : 0) : 0; \
    if (fabs(expected) >= ldexp(1, largest_power + 1)) { \
      int is_infinite = mode == FE_TONEAREST || mode == (is_negative ? FE_DOWNWARD : FE_UPWARD); \
      expected = copysign(is_infinite ? INFINITY : ldexp((1 << precision) - 1, largest_power + 1 - precision), expected); \
      exceptions = FE_INEXACT | FE_OVERFLOW; \
    } \
    /* Processors differ on whether a result that rounds to the least normal number underflows. */ \
    int either = fabs(expected) == ldexp(1, 1 - largest_power) ? FE_UNDERFLOW : 0; \
    double result = RUN((Short)number); \
    CHECK(SAME(result, expected) && (raised | either) == (exceptions | either)); \
  }

static void conversions(void) {
  FROM_INTEGER(float, 24, int32_t) FROM_INTEGER(float, 24, uint32_t) FROM_INTEGER(double, 53, uint32_t)
  FROM_INTEGER(float, 24, int64_t) FROM_INTEGER(float, 24, uint64_t)
  FROM_INTEGER(double, 53, int64_t) FROM_INTEGER(double, 53, uint64_t)
  TO_INTEGER(float, 24, int32_t, 31) TO_INTEGER(float, 24, uint32_t, 32) TO_INTEGER(double, 53, uint32_t, 32)
  TO_INTEGER(float, 24, uint64_t, 64) TO_INTEGER(double, 53, int64_t, 63) TO_INTEGER(double, 53, uint64_t, 64)
#ifdef __SIZEOF_INT128__
  TO_INTEGER(double, 53, __int128, 127) TO_INTEGER(float, 24, unsigned __int128, 128)
  FROM_INTEGER(__bf16, 8, int64_t) TO_SHORT_FLOAT(__bf16, 8, 127, double, 53)
#endif
#ifdef __FLT16_MAX__
  TO_SHORT_FLOAT(_Float16, 11, 15, float, 24) TO_SHORT_FLOAT(_Float16, 11, 15, double, 53)
#endif
}

#define COMPARISONS(Float) { \
    Float nan = HIDE(Float, 0) / HIDE(Float, 0), one = HIDE(Float, 1); \
    CHECK(!RUN(nan == one) && !raised && RUN(nan != one) && !raised && RUN(isunordered(one, nan)) && !raised); \
    CHECK(!RUN(isless(nan, one)) && !raised && !RUN(isgreaterequal(one, nan)) && !raised); \
    CHECK(!RUN(islessgreater(nan, one)) && !raised && RUN(islessequal(one, one)) && !raised); \
    CHECK(!RUN(nan < one) && raised == FE_INVALID && !RUN(nan >= 0) && raised == FE_INVALID); \
    CHECK(RUN(one > 0) && !raised && RUN(isless(nan, one) ? nan : one) == one && !raised); \
    (void)RUN((int64_t)nan); \
    CHECK(raised == FE_INVALID); \
  }

/* Nothing is folded, shared, hoisted, sunk or dropped. */
#define ORDER(Float) { \
    Float one = HIDE(Float, 1), three = HIDE(Float, 3), zero = HIDE(Float, 0), thirds[4]; \
    for (int index = 0; index < 4; index++) { \
      fesetround(MODES[index]); \
      thirds[index] = one / three; \
    } \
    CHECK(thirds[2] > thirds[3] && thirds[0] == thirds[3]); \
    Float down = one / three; \
    fesetround(FE_UPWARD); \
    CHECK(down + zero == thirds[3] && (Float)1 / (Float)3 == thirds[2]); \
    (void)RUN(((void)(one / zero), 0)); \
    CHECK(raised == FE_DIVBYZERO); \
    int is_less = zero / zero < one; \
    CHECK(RUN(is_less ? 1 : 2) == 2 && !raised); \
  }

typedef float Four __attribute__((vector_size(16)));
typedef float Three __attribute__((ext_vector_type(3)));
typedef double One __attribute__((vector_size(8)));
typedef int Integers __attribute__((vector_size(16)));

/* A lane that the type lacks raises nothing. */
static void vectors(void) {
  float one = HIDE(float, 1);
  Four four = {one, 2, 3, 4}, threes = {3, 3, 3, 3};
  Three three = {one, 2, 4};
  One single = {one};
  fesetround(FE_UPWARD);
  CHECK(RUN(four / threes)[0] == one / 3 && raised == FE_INEXACT);
  CHECK(RUN(three / three)[2] == 1 && !raised && RUN(single / single)[0] == 1 && !raised);
  CHECK(RUN(four < threes)[1] == -1 && !raised);
  CHECK(RUN(__builtin_convertvector((Integers){HIDE(int, 0x1000001)}, Four))[0] == 0x1000002 && raised == FE_INEXACT);
}

int main(void) {
  for (int index = 0; index < 4; index++) {
    fesetround(mode = MODES[index]);
    CHECK(__builtin_flt_rounds() == index);
    for (int round = 0; round < 300; round++) conversions();
    double half = HIDE(double, 2.5), nearest = mode == FE_UPWARD ? 3 : 2;
    CHECK(RUN(rint(half)) == nearest && raised == FE_INEXACT && RUN(nearbyint(half)) == nearest && !raised);
    CHECK(RUN(lrint(half)) == nearest && RUN(sqrt(half * half)) == half && !raised && RUN(fma(half, 2, 1)) == 6 && !raised);
    CHECK(RUN(fmax(half, NAN)) == half && !raised && isnan(RUN(sqrt(-half))) && raised == FE_INVALID);
  }
  COMPARISONS(float) COMPARISONS(double) COMPARISONS(long double)
  ORDER(float) ORDER(double) ORDER(long double)
  vectors();
}
