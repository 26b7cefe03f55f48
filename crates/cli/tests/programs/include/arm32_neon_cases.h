/* One use of each kind of NEON instruction. `CASE(name, expression)` reads the vectors below from `in`. */
#include <arm_neon.h>
#include <stdint.h>

#define U8(n) vld1_u8(in + 16 * n)
#define U8Q(n) vld1q_u8(in + 16 * n)
#define S8(n) vreinterpret_s8_u8(U8(n))
#define S16(n) vreinterpret_s16_u8(U8(n))
#define S16Q(n) vreinterpretq_s16_u8(U8Q(n))
#define U16Q(n) vreinterpretq_u16_u8(U8Q(n))
#define S32(n) vreinterpret_s32_u8(U8(n))
#define S32Q(n) vreinterpretq_s32_u8(U8Q(n))
#define U32Q(n) vreinterpretq_u32_u8(U8Q(n))
#define S64Q(n) vreinterpretq_s64_u8(U8Q(n))
#define F32Q(n) vcvtq_n_f32_s32(S32Q(n), 12)
#define STORED(store, ...) ({ struct { _Alignas(8) uint8_t bytes[64]; } to = {0}; store((void *)to.bytes, __VA_ARGS__); to; })

#define CASES(CASE)                                                                         \
    CASE(long_sum, vsubw_s16(vaddl_s16(S16(0), S16(1)), vget_high_s16(S16Q(2))))            \
    CASE(long_product, vmlsl_s16(vmlal_s16(S32Q(0), S16(1), S16(2)), S16(3), S16(0)))       \
    CASE(product, vmlsq_s16(vmlaq_s16(S16Q(0), S16Q(1), S16Q(2)), S16Q(3), S16Q(1)))        \
    CASE(doubling, vqrdmulhq_s16(vqdmulhq_s16(S16Q(0), S16Q(1)), S16Q(2)))                  \
    CASE(polynomial, vmull_p8(vreinterpret_p8_u8(U8(0)), vreinterpret_p8_u8(U8(1))))        \
    CASE(halving, vhsubq_u8(vrhaddq_u8(U8Q(0), U8Q(1)), vabdq_u8(U8Q(2), U8Q(3))))          \
    CASE(saturating, vqsubq_s64(vqaddq_s64(S64Q(0), S64Q(1)), S64Q(2)))                     \
    CASE(pairwise, vpadalq_u16(U32Q(0), vpaddlq_u8(U8Q(1))))                                \
    CASE(extremes, vpmax_s8(vmin_s8(S8(0), S8(1)), vpadd_s8(S8(2), vqneg_s8(S8(3)))))       \
    CASE(counts, vaddq_s32(vclsq_s32(S32Q(0)), vclzq_s32(vabsq_s32(S32Q(1)))))              \
    CASE(masks, vbslq_u8(vtstq_u8(U8Q(0), U8Q(1)), vcgeq_u8(U8Q(2), U8Q(3)), vcntq_u8(U8Q(1)))) \
    CASE(by_lanes, vqrshl_s8(vshl_s8(S8(0), vshr_n_s8(S8(1), 4)), vshr_n_s8(S8(2), 5)))     \
    CASE(by_constant, vqshluq_n_s64(vrshrq_n_s64(vsraq_n_s64(S64Q(0), S64Q(1), 9), 40), 33)) \
    CASE(inserting, vsriq_n_u8(vsliq_n_u8(U8Q(0), U8Q(1), 3), U8Q(2), 8))                   \
    CASE(narrowing, vcombine_u8(vqrshrun_n_s16(S16Q(0), 6), vqmovn_u16(U16Q(1))))           \
    CASE(high_halves, vshll_n_u8(vraddhn_u16(U16Q(0), vmovl_u8(vshrn_n_u16(U16Q(1), 5))), 2)) \
    CASE(estimates, vrecpsq_f32(vrecpeq_f32(F32Q(0)), vmaxq_f32(F32Q(1), F32Q(2))))         \
    CASE(floats, vcvtq_s32_f32(vmulq_f32(vnegq_f32(F32Q(0)), vdupq_n_f32(0.5f))))           \
    CASE(zipped, vzipq_u8(U8Q(0), U8Q(1)))                                                  \
    CASE(unzipped, vuzp_s16(S16(0), S16(1)).val[1])                                         \
    CASE(transposed, vtrnq_s32(S32Q(0), S32Q(0)))                                           \
    CASE(moved, vextq_u8(vrev32q_u8(U8Q(0)), vdupq_lane_u8(U8(1), 5), 11))                  \
    CASE(lanes, vsetq_lane_s16(vgetq_lane_s16(S16Q(0), 6), S16Q(1), 3))                     \
    CASE(table, vtbx3_u8(U8(0), vld3_u8(in + 16), vshr_n_u8(U8(3), 3)))                     \
    CASE(triples, vld3q_s16((const int16_t *)in))                                           \
    CASE(one_structure, vld4q_lane_s16((const int16_t *)in + 1, vld4q_s16((const int16_t *)in), 5)) \
    CASE(repeated, vld2_dup_s32((const int32_t *)in))                                       \
    CASE(interleaved, STORED(vst4q_u8, vld4q_u8(in)))                                       \
    CASE(one_stored, STORED(vst2_lane_s16, vld2_s16((const int16_t *)in), 2))

#define DEFINE_AS(name, ...) \
    void name(uint8_t *out, const uint8_t *in) { __auto_type result = __VA_ARGS__; __builtin_memcpy(out, &result, sizeof result); }
