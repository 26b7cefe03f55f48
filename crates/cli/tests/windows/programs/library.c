// Where Windows's C library is not Linux's: its `long` has 32 bits, and some functions are missing.
// clang: -fno-math-errno
#include "bare.h"

int main(void) {
    int exponent;
    CHECK(__builtin_llround(HIDE(double, 1e12 + 0.5)) == 1000000000001);
    CHECK(__builtin_lround(HIDE(double, -2.5)) == -3);
    CHECK(__builtin_powi(HIDE(double, 2), HIDE(int, -3)) == 0.125);
    CHECK(__builtin_powif(HIDE(float, 3), HIDE(int, 2)) == 9);
    CHECK(__builtin_ldexpf(HIDE(float, 3), HIDE(int, 4)) == 48);
    CHECK(__builtin_frexpf(HIDE(float, 48), &exponent) == 0.75 && exponent == 6);
#ifdef __MINGW32__
    __int128 large = HIDE(__int128, (__int128)12345 << 80);
    CHECK(large / HIDE(__int128, -5) == -((__int128)2469 << 80) && (large + 3) % HIDE(__int128, 5) == 3);
    CHECK((double)large == 12345 * 0x1p80 && (long double)large == 12345 * 0x1p80L);
    CHECK((__int128)HIDE(double, 0x1p100) == (__int128)1 << 100);
    CHECK(__builtin_fmodl(HIDE(long double, 7.5), HIDE(long double, 2)) == 1.5);
#endif
}
