// The intrinsics of arm_neon.h and arm_acle.h give what they give when gcc compiles them.
// targets: aarch64
// clang: -march=armv8.2-a+crypto+dotprod
// with: aarch64_neon_by_gcc.c
#include <arm_acle.h>
#include <arm_neon.h>
#include <string.h>

#include "check.h"

typedef void Case(uint8_t *out, const uint8_t *in);

#define CASE(name, ...) Case expected_##name; static void actual_##name(uint8_t *out, const uint8_t *in) { __VA_ARGS__ }
#include "aarch64_neon.h"

static const struct { const char *name; Case *actual, *expected; } cases[] = {
#undef CASE
#define CASE(name, ...) {#name, actual_##name, expected_##name},
#include "aarch64_neon.h"
};

int main(void) {
  uint32_t seed = 1;
  for (int round = 0; round < 20; round++) {
    _Alignas(16) uint8_t in[192];
    for (size_t i = 0; i < sizeof in; i++) {
      seed = seed * 1664525 + 1013904223;
      in[i] = seed >> (24 + round % 5);  // small bytes make table indices and shift counts that are in range
    }
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
      _Alignas(16) uint8_t actual[64] = {0}, expected[64] = {0};
      cases[i].actual(actual, in);
      cases[i].expected(expected, in);
      if (memcmp(actual, expected, sizeof actual) != 0) fprintf(stderr, "%s differs\n", cases[i].name), exit(1);
    }
  }
}
