// targets: arm32
// clang: -mfpu=vfpv4
// subzero: --mattr hwdiv-arm
// Conditional execution, shared flags, saturation and the optional instructions, against plain branches.
#include "check.h"

static const int32_t EDGES[] = {0,   1,    -1,    127,    128,   -128,      -129,     255,
                                256, 4095, 32767, -32769, 65536, INT32_MAX, INT32_MIN};

/* Defines `name` twice: once for the compiler to see through, and once with every step hidden. */
#define BOTH(name, type, ...)                                                                      \
    OPAQUE type name(int32_t a, int32_t b, int32_t c) { return __VA_ARGS__; }                      \
    __attribute__((optnone, noinline)) type plain_##name(int32_t a, int32_t b, int32_t c) { return __VA_ARGS__; }

#define CLAMP(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))
#define CASES(X)                                                                 \
    X(to_byte, int, CLAMP(a >> 3, 0, 255))                                       \
    X(to_half, int, CLAMP(a, -32768, 32767))                                     \
    X(off_range, int, CLAMP(a, -127, 127))                                       \
    X(both_hold, int, a < b && b != c ? a : c)                                   \
    X(either_holds, int, a > 255 || b == c ? 7 : b)                              \
    X(bumped, unsigned, (unsigned)c + (a == b ? 15 : 0) - (a < c))               \
    X(three_ways, int, a < b ? -5 : a > b ? c : 9)                               \
    X(masked_is_zero, int, ((a & b) + 0u + c) ? a ^ c : b)                         \
    X(wide_order, int, (int64_t)a * b > (int64_t)c * 4096)                       \
    X(wide_sum, uint64_t, (uint64_t)(uint32_t)a * (uint32_t)b + (int64_t)c - 5)  \
    X(divided, int, b == 0 || b == -1 ? c : (a / b) ^ (a % b) ^ ((unsigned)c % b)) \
    X(fields, int, (int8_t)(a >> 5) + (uint16_t)b + (c >> 7 & 0x3ff) + (a & 0xf00ff))

CASES(BOTH)

OPAQUE double fused(double a, double b, double c) { return __builtin_fma(a, b, c); }
OPAQUE double unfused(double a, double b, double c) {
    double product = a * b;
    return c + product;
}

int main(void) {
    enum { COUNT = sizeof EDGES / sizeof *EDGES };
    for (int index = 0; index < COUNT * COUNT * COUNT; index++) {
        int32_t a = EDGES[index % COUNT], b = EDGES[index / COUNT % COUNT], c = EDGES[index / COUNT / COUNT];
#define COMPARE(name, ...) CHECK(name(a, b, c) == plain_##name(a, b, c));
        CASES(COMPARE)
    }
    CHECK(fused(1 + 0x1p-30, 1 - 0x1p-30, -1) == -0x1p-60);
    CHECK(unfused(1 + 0x1p-30, 1 - 0x1p-30, -1) == 0);
}
