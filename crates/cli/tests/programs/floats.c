// Floating-point arithmetic, comparisons with NaN, and conversions at the edges of their ranges.
#include <math.h>

#include "check.h"

#define TEST(name, type) \
    static void name(void) { \
        type a = HIDE(type, 7.5), b = HIDE(type, -2), nan = HIDE(type, NAN); \
        CHECK(a + b == 5.5 && a - b == 9.5 && a * b == -15 && a / b == -3.75); \
        CHECK(signbit(-HIDE(type, 0)) && !signbit(a)); \
        CHECK(b < a && b <= a && !(b > a) && !(b >= a) && a != b); \
        CHECK(!(nan < a) && !(nan <= a) && !(nan > a) && !(nan >= a) && !(nan == nan) && nan != nan); \
        CHECK(isunordered(a, nan) && islessgreater(a, b) && !islessgreater(a, nan)); \
        CHECK((nan < a ? a : b) == b && isinf(a / HIDE(type, 0))); \
        CHECK((int)-a == -7 && (int64_t)(a * 0x1p40) == 15ll << 39); \
        CHECK((uint32_t)HIDE(type, 0x1.8p31) == 0xc0000000); \
        CHECK((uint64_t)HIDE(type, 0x1.8p63) == 0xc000000000000000); \
        CHECK((type)HIDE(int8_t, -3) == -3 && (type)HIDE(uint32_t, 0xc0000000) == 0x1.8p31); \
        CHECK((type)HIDE(int64_t, -(3ll << 40)) == -0x3p40); \
        CHECK((type)HIDE(uint64_t, 0xc000000000000000) == 0x1.8p63); \
        CHECK((float)a == 7.5f && (double)b == -2.0); \
    }

TEST(single, float)
TEST(twice, double)
TEST(extended, long double)

int main(void) {
    single(), twice(), extended();
    CHECK(sqrt(HIDE(double, 6.25)) == 2.5 && fabsf(HIDE(float, -1.5f)) == 1.5f);
    CHECK(floor(HIDE(double, -1.5)) == -2 && ceilf(HIDE(float, 1.25f)) == 2 && trunc(HIDE(double, -2.9)) == -2);
    CHECK(copysign(HIDE(double, 3), HIDE(double, -0.0)) == -3);
    CHECK(fmin(HIDE(double, 2), HIDE(double, 1)) == 1 && fmod(HIDE(double, 7.5), 2) == 1.5);
    /* Rounding to double first would make this a tie. */
    CHECK((float)HIDE(uint64_t, 0x8000008000000001) == 0x1.000002p63f);
}
