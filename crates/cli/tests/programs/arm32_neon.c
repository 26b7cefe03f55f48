// targets: arm32
// clang: -mfpu=neon
// with: arm32_neon_reference.c
// The intrinsics of arm_neon.h against gcc's code for them, and what NEON must leave to the VFP unit.
#include <string.h>

#include "arm32_neon_cases.h"
#include "check.h"

#define DEFINE(name, ...) OPAQUE DEFINE_AS(name, __VA_ARGS__) void reference_##name(uint8_t *, const uint8_t *);
CASES(DEFINE)

OPAQUE float32x4_t sum(float32x4_t a, float32x4_t b) { return a + b; }
OPAQUE uint8x16_t scrambled(uint8x16_t a, uint8x16_t b) {
    return __builtin_shufflevector(a, b, 3, 30, 1, 17, 9, 9, 0, 31, 16, 5, 22, 7, 2, 13, 28, 4);
}

int main(void) {
    _Alignas(16) uint8_t in[64], ours[64] = {0}, theirs[64] = {0};
    uint32_t seed = 1;
    for (int round = 0; round < 100; round++) {
        for (int index = 0; index < 64; index++) in[index] = (seed = seed * 1103515245 + 12345) >> 16;
#define COMPARE(name, ...) CHECK(name(ours, in), reference_##name(theirs, in), memcmp(ours, theirs, 64) == 0);
        CASES(COMPARE)
    }
    CHECK(sum(vdupq_n_f32(0x1p-140f), vdupq_n_f32(0x1p-140f))[3] == 0x1p-139f);
    uint8x16_t picked = scrambled(U8Q(0), U8Q(1));
    CHECK(picked[0] == in[3] && picked[1] == in[30] && picked[8] == in[16] && picked[15] == in[4]);
}
