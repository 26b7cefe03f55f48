// Loops that clang turns into wide vectors. Each runs as such and as scalars, and the two must agree.
#include <string.h>

#include "check.h"

enum { N = 203 };

typedef struct {
    uint8_t u8[4 * N];
    int16_t i16[4 * N];
    int32_t i32[3 * N], order[N];
    uint64_t u64[N];
    float f32[3 * N];
    double f64[2 * N];
    _Float16 f16[N];
    int64_t sum;
} Data;

#define LOOPS(X)                                                                                                   \
    X(by_lane, o->i32[i] = a->i32[i] >> (a->u8[i] & 31) ^ (uint32_t)a->i32[i + N] << (a->order[i] & 31))            \
    X(short_shifts, o->i16[i] = a->i16[i] >> (a->i16[i + N] & 15))                                                  \
    X(long_shifts, o->u64[i] = (int64_t)a->u64[i] >> (a->u8[i] & 63))                                               \
    X(rotate, o->u64[i] = a->u64[i] << 13 | a->u64[i] >> 51)                                                        \
    X(logic, o->i32[i] = (a->i32[i] & a->i32[i + N]) ^ (~a->i32[i] | a->order[i]))                                  \
    X(fused, o->f32[i] = __builtin_fmaf(a->f32[i], -a->f32[i + N], a->f32[i + 2 * N]))                              \
    X(fused_doubles, o->f64[i] = __builtin_fma(a->f64[i], a->f64[i + N], -a->f64[i]))                               \
    X(halves, o->f16[i] = a->f16[i] * a->f32[i])                                                                    \
    X(unsigned_floats, o->f64[i] = (double)a->u64[i] + (uint32_t)a->i32[i])                                         \
    X(gather, o->f32[i] = a->f32[a->order[i]] + a->i32[2 * a->order[i]])                                            \
    X(gather_some, if (a->i32[i] > 0) o->f64[i] = a->f64[a->order[i]])                                              \
    X(scatter, o->i32[a->order[i]] = a->i32[i])                                                                     \
    X(store_some, if (a->u8[i] > 99) o->i32[i] = a->i32[i] + 1)                                                     \
    X(store_some_bytes, if (a->f32[i] > 0) o->u8[i] = a->u8[i] / 3)                                                 \
    X(choose, o->i16[i] = a->u64[i] < a->u64[N - 1] && a->u8[i] != 7 ? a->i16[i] + 3 : a->i16[i + N])               \
    X(grey, o->u8[i] = (77 * a->u8[3 * i] + 150 * a->u8[3 * i + 1] + 29 * a->u8[3 * i + 2]) >> 8)                   \
    X(colour, for (int j = 0; j < 4; j++) o->u8[4 * i + j] = a->u8[i + j * N] + j)                                  \
    X(luma, o->u8[i] = a->u8[4 * i] + 2 * a->u8[4 * i + 1] - a->u8[4 * i + 2] ^ a->u8[4 * i + 3])                   \
    X(quads, o->i16[i] = a->i16[4 * i] - a->i16[4 * i + 1] ^ a->i16[4 * i + 2] + a->i16[4 * i + 3])                 \
    X(capitals, o->u8[i] = a->u8[i] >= 'a' && a->u8[i] <= 'z' ? a->u8[i] - 32 : a->u8[i])                           \
    X(points, for (int j = 0; j < 3; j++) o->f32[3 * i + j] = a->f32[3 * i + (j + 1) % 3] * (j + 1))                \
    X(pairs, o->i16[i] = a->i16[2 * i] - a->i16[2 * i + 1])                                                         \
    X(reverse, o->u8[i] = a->u8[N - i])                                                                             \
    X(clamp, o->u8[i] = a->i32[i] >> 22 < 0 ? 0 : a->i32[i] >> 22 > 255 ? 255 : a->i32[i] >> 22)                    \
    X(bits, o->i32[i] = __builtin_popcount(a->i32[i]) + __builtin_clz(a->i32[i] | 1))                               \
    X(distance, sum += __builtin_abs(a->u8[i] - a->u8[i + N]))                                                      \
    X(byte_sum, sum += a->u8[i])                                                                                    \
    X(dot, sum += a->i16[i] * a->i16[i + N])                                                                        \
    X(byte_dot, sum += a->u8[i] * (int8_t)a->u8[i + N])                                                             \
    X(long_distance, o->u64[0] += __builtin_labs((long)a->u8[i] - a->u8[i + N]))                                    \
    X(running_dot, o->i32[i] = sum += a->i16[i] * a->i16[i + N])                                                    \
    X(count, sum += a->u64[i] < a->u64[0])

#define DEFINE(name, ...)                                                                                          \
    OPAQUE void name(Data *restrict o, const Data *restrict a, int n) {                                             \
        uint32_t sum = 0;                                                                                          \
        _Pragma("clang loop vectorize(enable)") for (int i = 0; i < n; i++) { __VA_ARGS__; }                        \
        o->sum = sum;                                                                                              \
    }                                                                                                              \
    __attribute__((optnone, noinline)) void name##_scalar(Data *o, const Data *a, int n) {                          \
        uint32_t sum = 0;                                                                                          \
        for (int i = 0; i < n; i++) { __VA_ARGS__; }                                                               \
        o->sum = sum;                                                                                              \
    }
LOOPS(DEFINE)

int main(void) {
    static Data input, vectors, scalars;
    uint32_t state = 1;
    for (size_t i = 0; i < sizeof input; i++) ((uint8_t *)&input)[i] = (state = state * 1664525 + 1013904223) >> 24;
    for (int i = 0; i < 3 * N; i++) input.f32[i] = input.i32[i] / 4096 / 512.0f;
    for (int i = 0; i < 2 * N; i++) input.f64[i] = input.i32[i] / 3.0;
    for (int i = 0; i < N; i++) input.order[i] = input.u8[i] % N, input.f16[i] = input.i16[i] / 1024.0f;
#define RUN(name, ...)                                                                                             \
    name(&vectors, &input, HIDE(int, N)), name##_scalar(&scalars, &input, N);                                            \
    CHECK(#name && memcmp(&vectors, &scalars, sizeof scalars) == 0);
    LOOPS(RUN)
}
