// Whole masks as conditions, choices of bits, and halves that widen or narrow, beside the same lane by lane.
// targets: aarch64
// levels: O2

#include <arm_neon.h>

#include "check.h"

#define EACH(lanes) for (volatile int i = 0; i < lanes; i++)

#define MASKS(name, T, lanes) \
  typedef T name __attribute__((ext_vector_type(lanes))); \
  typedef _Bool name##_bits __attribute__((ext_vector_type(lanes))); \
  OPAQUE int any_##name(name a, name b) { return __builtin_reduce_or(__builtin_convertvector(a > b, name##_bits)); } \
  OPAQUE int all_##name(name a, name b) { return __builtin_reduce_and(__builtin_convertvector(a == b, name##_bits)); } \
  OPAQUE int signs_##name(name a) { return __builtin_reduce_and(__builtin_convertvector(a < 0, name##_bits)) ? rand() | 1 : 0; } \
  static void check_##name(void) { \
    for (int round = 0; round < 300; round++) { \
      name a, b; \
      int any = 0, all = 1, negative = 1; \
      EACH(lanes) { \
        a[i] = rand() % lanes ? -1 - rand() % 100 : rand() % 100; \
        b[i] = rand() % lanes ? a[i] : rand() % 200 - 100; \
        any |= a[i] > b[i], all &= a[i] == b[i], negative &= a[i] < 0; \
      } \
      CHECK(any_##name(a, b) == any && all_##name(a, b) == all && !!signs_##name(a) == negative); \
    } \
  }

MASKS(bytes4, signed char, 4)
MASKS(bytes8, signed char, 8)
MASKS(bytes16, signed char, 16)
MASKS(bytes32, signed char, 32)
MASKS(shorts4, short, 4)
MASKS(shorts8, short, 8)
MASKS(ints2, int, 2)
MASKS(ints3, int, 3)
MASKS(ints4, int, 4)
MASKS(ints8, int, 8)
MASKS(floats4, float, 4)
MASKS(doubles2, double, 2)

OPAQUE uint8x16_t choose(uint8x16_t mask, uint8x16_t a, uint8x16_t b) { return vbslq_u8(mask, a, b); }
OPAQUE uint8x16_t merge(uint8x16_t mask, uint8x16_t a, uint8x16_t b) { return ((a ^ b) & mask) ^ b; }
OPAQUE int16x8_t upper(int8x16_t a) { return vmovl_high_s8(a); }
OPAQUE uint16x8_t uppers(uint8x16_t a, uint8x16_t b) { return vaddl_high_u8(a, b); }
OPAQUE uint16x8_t mixed(uint8x16_t a, uint8x16_t b) { return vsubl_u8(vget_high_u8(a), vget_low_u8(b)); }
OPAQUE uint16x8_t onto(uint16x8_t sum, uint8x16_t a) { return vaddw_high_u8(sum, a); }
OPAQUE uint8x16_t above(uint8x8_t low, uint16x8_t a) { return vmovn_high_u16(low, a); }
OPAQUE uint8x16_t shifted(uint8x8_t low, uint16x8_t a) { return vshrn_high_n_u16(low, a, 3); }

int main(void) {
  check_bytes4(), check_bytes8(), check_bytes16(), check_bytes32(), check_shorts4(), check_shorts8();
  check_ints2(), check_ints3(), check_ints4(), check_ints8(), check_floats4(), check_doubles2();
  uint8x16_t a, b, c;
  EACH(16) a[i] = rand(), b[i] = rand(), c[i] = rand();
  EACH(16) CHECK(choose(c, a, b)[i] == ((c[i] & a[i]) | (~c[i] & b[i])) && merge(c, a, b)[i] == choose(c, a, b)[i]);
  uint16x8_t wide = (uint16x8_t)c;
  uint8x8_t low = vget_low_u8(a);
  EACH(8) {
    CHECK(upper((int8x16_t)a)[i] == (int8_t)a[8 + i] && uppers(a, b)[i] == a[8 + i] + b[8 + i]);
    CHECK(mixed(a, b)[i] == (uint16_t)(a[8 + i] - b[i]) && onto(wide, a)[i] == (uint16_t)(wide[i] + a[8 + i]));
    CHECK(above(low, wide)[i] == a[i] && above(low, wide)[8 + i] == (uint8_t)wide[i]);
    CHECK(shifted(low, wide)[i] == a[i] && shifted(low, wide)[8 + i] == (uint8_t)(wide[i] >> 3));
  }
}
