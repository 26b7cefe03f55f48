// Counting, swapping and rotating bits, and arithmetic that reports overflow.
#include "check.h"

struct fields {
    unsigned low : 3;
    int middle : 21;
    uint64_t high : 40;
};

OPAQUE void update(struct fields *fields) {
    fields->low += 3;
    fields->middle -= 6;
    fields->high <<= 4;
}

int main(void) {
    CHECK(__builtin_clz(HIDE(unsigned, 0x10000)) == 15);
    CHECK(__builtin_ctz(HIDE(unsigned, 0x80000000)) == 31);
    CHECK(__builtin_clzll(HIDE(uint64_t, 5)) == 61);
    CHECK(__builtin_ctzll(HIDE(uint64_t, 1ull << 40)) == 40);
    CHECK(__builtin_popcountll(HIDE(uint64_t, 0xf0f0000000000107)) == 12);
    CHECK(__builtin_bswap16(HIDE(uint16_t, 0x1280)) == 0x8012);
    CHECK(__builtin_bswap64(HIDE(uint64_t, 0x0102030405060708)) == 0x0807060504030201);
    CHECK(__builtin_bitreverse32(HIDE(uint32_t, 0x80000006)) == 0x60000001);
    CHECK(__builtin_rotateleft8(HIDE(uint8_t, 0x81), HIDE(int, 9)) == 0x03);
    CHECK(__builtin_rotateright32(HIDE(uint32_t, 0x12345678), 8) == 0x78123456);
    CHECK(__builtin_rotateleft64(HIDE(uint64_t, 0x8000000100000001), HIDE(int, 33)) == 0x300000002);

    int32_t i32;
    uint32_t u32;
    int64_t i64;
    CHECK(__builtin_add_overflow(HIDE(int32_t, INT32_MAX), 1, &i32) && i32 == INT32_MIN);
    CHECK(!__builtin_add_overflow(HIDE(int32_t, -1), 1, &i32) && i32 == 0);
    CHECK(__builtin_sub_overflow(HIDE(uint32_t, 1), 2u, &u32) && u32 == UINT32_MAX);
    CHECK(__builtin_mul_overflow(HIDE(uint32_t, 0x10000), HIDE(uint32_t, 0x10001), &u32) && u32 == 0x10000);
    CHECK(__builtin_mul_overflow(HIDE(int64_t, 1ll << 32), HIDE(int64_t, 1ll << 31), &i64) && i64 == INT64_MIN);
    CHECK(!__builtin_mul_overflow(HIDE(int64_t, -(1ll << 32)), HIDE(int64_t, 1ll << 31), &i64));

    struct fields fields = {6, 2, 0xf123456789};
    update(&fields);
    CHECK(fields.low == 1 && fields.middle == -4 && fields.high == 0x1234567890);
}
