// The intrinsics of x86 against plain C. Each group runs only on a processor that has its instructions.
// targets: x86-64 x86-32
#include <string.h>
#include <x86intrin.h>

#include "check.h"

#define WITH(features) OPAQUE __attribute__((target(features)))
#define EACH(count, ...) for (int i = 0; i < (count); i++) CHECK(__VA_ARGS__)

typedef union {
    __m256i whole;
    __m128i v;
    __m128 ps;
    __m128d pd;
    uint8_t u8[32];
    int8_t i8[32];
    uint16_t u16[16];
    int16_t i16[16];
    int32_t i32[8];
    uint64_t u64[4];
    float f32[8];
    double f64[4];
} Lanes;

Lanes a, b, x, y, r;

static int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }

WITH("sse2") void sse2(void) {
    r.v = _mm_packus_epi16(a.v, b.v);
    EACH(16, r.u8[i] == clamp(i < 8 ? a.i16[i] : b.i16[i - 8], 0, 255));
    r.v = _mm_madd_epi16(a.v, b.v);
    EACH(4, r.i32[i] == a.i16[2 * i] * b.i16[2 * i] + a.i16[2 * i + 1] * b.i16[2 * i + 1]);
    r.v = _mm_mulhi_epi16(a.v, b.v);
    EACH(8, r.i16[i] == a.i16[i] * b.i16[i] >> 16);
    r.v = _mm_avg_epu8(a.v, b.v);
    EACH(16, r.u8[i] == (a.u8[i] + b.u8[i] + 1) / 2);
    r.v = _mm_srai_epi16(a.v, HIDE(int, 40));
    EACH(8, r.i16[i] == a.i16[i] >> 15);
    r.v = _mm_slli_epi64(a.v, HIDE(int, 9));
    EACH(2, r.u64[i] == a.u64[i] << 9);
    EACH(16, (_mm_movemask_epi8(a.v) >> i & 1) == a.u8[i] >> 7);
    r.ps = _mm_min_ps(x.ps, y.ps);
    EACH(4, r.f32[i] == (x.f32[i] < y.f32[i] ? x.f32[i] : y.f32[i]));
    r.ps = _mm_cmplt_ss(x.ps, y.ps);
    CHECK(r.i32[0] == -1 && r.f32[1] == x.f32[1]);
    r.v = _mm_cvtps_epi32(x.ps);
    CHECK(r.i32[0] == -2 && r.i32[3] == 4 && _mm_cvttss_si32(x.ps) == -2);
    CHECK(_mm_comilt_ss(x.ps, y.ps) && !_mm_ucomieq_ss(x.ps, y.ps));
    _mm_setcsr(_mm_getcsr());
    _mm_pause();
    _mm_mfence();
    CHECK(__rdtsc() != 0);
    unsigned sum;
    CHECK(_addcarry_u32(HIDE(int, 1), HIDE(unsigned, -1), 7, &sum) == 1 && sum == 7);
    CHECK(_subborrow_u32(HIDE(int, 1), HIDE(unsigned, 9), 7, &sum) == 0 && sum == 1);
}

WITH("sse4.2") void sse42(void) {
    r.v = _mm_shuffle_epi8(a.v, b.v);
    EACH(16, r.u8[i] == (b.i8[i] < 0 ? 0 : a.u8[b.u8[i] % 16]));
    r.v = _mm_blendv_epi8(a.v, b.v, a.v);
    EACH(16, r.u8[i] == (a.i8[i] < 0 ? b : a).u8[i]);
    r.v = _mm_hadd_epi16(a.v, b.v);
    EACH(4, r.i16[i] == (int16_t)(a.i16[2 * i] + a.i16[2 * i + 1]));
    r.ps = _mm_floor_ps(x.ps);
    CHECK(r.f32[0] == -3 && r.f32[3] == 3);
    CHECK(_mm_testc_si128(a.v, a.v) && !_mm_testz_si128(a.v, a.v));
    CHECK(_mm_crc32_u8(HIDE(unsigned, 0), HIDE(uint8_t, 1)) == 0xf26b8303);
    CHECK(_mm_crc32_u16(HIDE(unsigned, 0), HIDE(uint16_t, 0x100)) == 0xf26b8303);
    strcpy((char *)r.u8, "some words");
    CHECK(_mm_cmpistri(_mm_cvtsi32_si128('w'), r.v, _SIDD_CMP_EQUAL_ANY) == 5);
    CHECK(_mm_cmpestri(_mm_cvtsi32_si128('w'), 1, r.v, 4, _SIDD_CMP_EQUAL_ANY) == 16);
}

WITH("avx2,bmi,bmi2,lzcnt,popcnt,xsave") void avx2(void) {
    r.whole = _mm256_shuffle_epi8(a.whole, b.whole);
    EACH(32, r.u8[i] == (b.i8[i] < 0 ? 0 : a.u8[i / 16 * 16 + b.u8[i] % 16]));
    EACH(32, ((unsigned)_mm256_movemask_epi8(a.whole) >> i & 1) == a.u8[i] >> 7);
    CHECK((_xgetbv(0) & 6) == 6);
    unsigned bits = HIDE(unsigned, 0xabcd), count = HIDE(unsigned, 8);
    CHECK(_pdep_u32(bits, HIDE(unsigned, 0xf0f0)) == 0xc0d0 && _pext_u32(bits, HIDE(unsigned, 0xf0f0)) == 0xac);
    CHECK(_bzhi_u32(bits, count) == 0xcd && _bextr_u32(bits, 4, count) == 0xbc);
    CHECK(bits << count == 0xabcd00 && bits >> count == 0xab && (int)-bits >> count == -0xac);
    CHECK((bits & ((1u << HIDE(unsigned, 12)) - 1)) == 0xbcd);
    CHECK((~bits & HIDE(unsigned, 0xff)) == 0x32);
    CHECK(_lzcnt_u32(bits) == 16 && _tzcnt_u32(count) == 3 && __builtin_popcount(bits) == 10);
}

int main(void) {
    for (int i = 0; i < 32; i++) {
        a.u8[i] = i * 73 + 5;
        b.u8[i] = i * i * 11 + 3;
    }
    x.ps = _mm_setr_ps(-2.5, 7, 0.25, 3.75);
    y.ps = _mm_setr_ps(1, 2, 3, 4);
    sse2();
    if (__builtin_cpu_supports("sse4.2")) sse42();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) avx2();
}
