// Every integer operation at every width, on variables and with constant operands.
#include "check.h"

/* The front end folds the right side; the left ones run. */
#define BINARY(type, a, op, b) \
    CHECK((type)(HIDE(type, a) op HIDE(type, b)) == (type)((type)(a) op (type)(b))); \
    CHECK((type)(HIDE(type, a) op (type)(b)) == (type)((type)(a) op (type)(b))); \
    CHECK((type)((type)(a) op HIDE(type, b)) == (type)((type)(a) op (type)(b)))

#define ORDER(type, a, b) \
    BINARY(type, a, <, b); BINARY(type, a, <=, b); BINARY(type, a, >, b); BINARY(type, a, ==, b)

#define DIVIDE(type, a, b) BINARY(type, a, /, b); BINARY(type, a, %, b)

#define SHIFT(type, unsigned_type, a, count) BINARY(unsigned_type, a, <<, count); BINARY(type, a, >>, count)

#define TEST(name, type, unsigned_type, large) \
    static void name(void) { \
        BINARY(unsigned_type, large, +, large); \
        BINARY(unsigned_type, 5, -, large); \
        BINARY(unsigned_type, large, *, 77); \
        BINARY(type, large, &, -256); \
        BINARY(type, large, |, 0x41); \
        BINARY(type, large, ^, -1); \
        DIVIDE(type, large, 7); \
        DIVIDE(type, large, -8); \
        ORDER(type, large, 3); \
        SHIFT(type, unsigned_type, large, 1); \
        SHIFT(type, unsigned_type, large, sizeof(type) * 8 - 3); \
    }

TEST(i8, int8_t, uint8_t, 0x93)
TEST(u8, uint8_t, uint8_t, 0x93)
TEST(i16, int16_t, uint16_t, 0x9abc)
TEST(u16, uint16_t, uint16_t, 0x9abc)
TEST(i32, int32_t, uint32_t, 0x9abcdef1)
TEST(u32, uint32_t, uint32_t, 0x9abcdef1)
TEST(i64, int64_t, uint64_t, 0x9abcdef187654321)
TEST(u64, uint64_t, uint64_t, 0x9abcdef187654321)

int main(void) {
    i8(), u8(), i16(), u16(), i32(), u32(), i64(), u64();
    CHECK((int64_t)HIDE(int8_t, -2) == -2);
    CHECK((uint64_t)HIDE(uint32_t, -2) == 0xfffffffe);
    CHECK((int16_t)HIDE(uint64_t, 0x123458000) == -0x8000);
    CHECK((uint64_t)HIDE(uint32_t, -1) * HIDE(uint32_t, -1) == 0xfffffffe00000001);
    CHECK((int64_t)HIDE(int32_t, -3) * HIDE(int32_t, INT32_MAX) == -6442450941);
}
