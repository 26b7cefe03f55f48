/* NEON intrinsics as functions from bytes to bytes. The includer defines CASE(name, statements). */

#define LOAD(type, index) ({ type loaded; memcpy(&loaded, in + 64 * (index), sizeof loaded); loaded; })
#define GIVE(value) { __typeof__(value) given = value; memcpy(out, &given, sizeof given); }
#define ONE(name, a) CASE(name, GIVE(name(LOAD(a, 0))))
#define MIXED(name, a, b) CASE(name, GIVE(name(LOAD(a, 0), LOAD(b, 1))))
#define TWO(name, a) MIXED(name, a, a)
#define THREE(name, a, b, c) CASE(name, GIVE(name(LOAD(a, 0), LOAD(b, 1), LOAD(c, 2))))
#define ONE_BY(name, a, count) CASE(name, GIVE(name(LOAD(a, 0), count)))
#define TWO_BY(name, a, count) CASE(name, GIVE(name(LOAD(a, 0), LOAD(a, 1), count)))
#define READ(name) CASE(name, GIVE(name((const void *)in)))
#define WRITE(name, a) CASE(name, name((void *)out, LOAD(a, 0));)
#define READ_LANE(name, a, lane) CASE(name, GIVE(name((const void *)in, LOAD(a, 1), lane)))
#define WRITE_LANE(name, a, lane) CASE(name, name((void *)out, LOAD(a, 0), lane);)

/* Floats come from integers, so that no result depends on which NaN an instruction picks. */
#define SINGLES(index) vcvtq_n_f32_s32(LOAD(int32x4_t, index), 28)
#define DOUBLES(index) vcvtq_n_f64_s64(LOAD(int64x2_t, index), 60)
#define FLOAT_ONE(name) CASE(name##_f32, GIVE(name##_f32(SINGLES(0)))) CASE(name##_f64, GIVE(name##_f64(DOUBLES(0))))
#define FLOAT_TWO(name) \
  CASE(name##_f32, GIVE(name##_f32(SINGLES(0), SINGLES(1)))) CASE(name##_f64, GIVE(name##_f64(DOUBLES(0), DOUBLES(1))))

#define SHORT_LANES(KIND, name) \
  KIND(name##_s8, int8x8_t) KIND(name##q_u8, uint8x16_t) KIND(name##q_s16, int16x8_t) \
  KIND(name##_u16, uint16x4_t) KIND(name##_s32, int32x2_t) KIND(name##q_u32, uint32x4_t)
#define ALL_LANES(KIND, name) SHORT_LANES(KIND, name) KIND(name##q_s64, int64x2_t) KIND(name##q_u64, uint64x2_t)

SHORT_LANES(TWO, vmax) SHORT_LANES(TWO, vmin) SHORT_LANES(TWO, vhadd) SHORT_LANES(TWO, vrhadd)
SHORT_LANES(TWO, vhsub) SHORT_LANES(TWO, vabd) SHORT_LANES(TWO, vpmax) SHORT_LANES(TWO, vpmin)
SHORT_LANES(ONE, vmaxv) SHORT_LANES(ONE, vminv) SHORT_LANES(ONE, vaddlv) SHORT_LANES(ONE, vpaddl)
SHORT_LANES(ONE, vclz) SHORT_LANES(ONE, vrev64)
ALL_LANES(TWO, vqadd) ALL_LANES(TWO, vqsub) ALL_LANES(TWO, vpadd) ALL_LANES(TWO, vtst) ALL_LANES(ONE, vaddv)
ALL_LANES(TWO, vzip1) ALL_LANES(TWO, vzip2) ALL_LANES(TWO, vuzp1) ALL_LANES(TWO, vuzp2) ALL_LANES(TWO, vtrn1)
ALL_LANES(TWO, vtrn2) ALL_LANES(TWO, vcle)

TWO(vqadd_s64, int64x1_t) TWO(vshlq_s16, int16x8_t) TWO(vrshlq_s32, int32x4_t) TWO(vqshl_s8, int8x8_t)
MIXED(vqrshlq_u16, uint16x8_t, int16x8_t) MIXED(vshlq_u64, uint64x2_t, int64x2_t)
TWO(vqdmulhq_s16, int16x8_t) TWO(vqrdmulh_s32, int32x2_t) TWO(vqdmull_s16, int16x4_t) TWO(vmulq_p8, poly8x16_t)
TWO(vmull_u8, uint8x8_t) TWO(vmull_s32, int32x2_t) TWO(vmull_high_s16, int16x8_t) TWO(vmull_p8, poly8x8_t)
TWO(vaddl_s8, int8x8_t) TWO(vsubl_high_u16, uint16x8_t) TWO(vabdl_u8, uint8x8_t) MIXED(vaddw_u32, uint64x2_t, uint32x2_t)
TWO(vaddhn_u16, uint16x8_t) TWO(vraddhn_s32, int32x4_t) TWO(vrsubhn_u64, uint64x2_t)
THREE(vmlal_s16, int32x4_t, int16x4_t, int16x4_t) THREE(vmlsq_u8, uint8x16_t, uint8x16_t, uint8x16_t)
THREE(vbslq_u8, uint8x16_t, uint8x16_t, uint8x16_t) MIXED(vpadalq_u8, uint16x8_t, uint8x16_t)
ONE(vabsq_s8, int8x16_t) ONE(vqabs_s16, int16x4_t) ONE(vqnegq_s32, int32x4_t) ONE(vclsq_s16, int16x8_t)
ONE(vcntq_u8, uint8x16_t) ONE(vrbit_u8, uint8x8_t) ONE(vrev16q_u8, uint8x16_t) ONE(vrev32_u16, uint16x4_t)
ONE(vmovn_u32, uint32x4_t) ONE(vqmovn_s16, int16x8_t) ONE(vqmovn_u64, uint64x2_t) ONE(vqmovun_s32, int32x4_t)
ONE(vmovl_s8, int8x8_t) ONE(vmovl_high_u16, uint16x8_t) ONE(vrecpeq_u32, uint32x4_t)

ONE_BY(vshrn_n_u16, uint16x8_t, 4) ONE_BY(vrshrn_n_s32, int32x4_t, 16) ONE_BY(vqshrn_n_s64, int64x2_t, 31)
ONE_BY(vqshrun_n_s16, int16x8_t, 4) ONE_BY(vqrshrn_n_u32, uint32x4_t, 9) ONE_BY(vqrshrun_n_s32, int32x4_t, 12)
ONE_BY(vqshrn_n_u16, uint16x8_t, 1) ONE_BY(vqrshrn_n_s16, int16x8_t, 8) ONE_BY(vrshrq_n_u8, uint8x16_t, 3)
ONE_BY(vqshlq_n_s16, int16x8_t, 2) ONE_BY(vqshluq_n_s8, int8x16_t, 1) ONE_BY(vshll_n_u8, uint8x8_t, 4)
ONE_BY(vdupq_laneq_u16, uint16x8_t, 5) ONE_BY(vgetq_lane_s8, int8x16_t, 13)
TWO_BY(vsli_n_u8, uint8x8_t, 4) TWO_BY(vsliq_n_u64, uint64x2_t, 63) TWO_BY(vsriq_n_u8, uint8x16_t, 8)
TWO_BY(vsri_n_u32, uint32x2_t, 7) TWO_BY(vsraq_n_s16, int16x8_t, 3) TWO_BY(vextq_u8, uint8x16_t, 11)
TWO_BY(vext_u16, uint16x4_t, 1)

MIXED(vqtbl1q_u8, uint8x16_t, uint8x16_t) MIXED(vqtbl2q_u8, uint8x16x2_t, uint8x16_t)
MIXED(vqtbl3_u8, uint8x16x3_t, uint8x8_t) MIXED(vqtbl4q_u8, uint8x16x4_t, uint8x16_t)
MIXED(vtbl3_u8, uint8x8x3_t, uint8x8_t) THREE(vqtbx1q_u8, uint8x16_t, uint8x16_t, uint8x16_t)
THREE(vqtbx4_u8, uint8x8_t, uint8x16x4_t, uint8x8_t)

READ(vld2q_u16) READ(vld3_u8) READ(vld4q_u8) READ(vld2_u64) READ(vld3q_u64) READ(vld1q_u32_x3) READ(vld1_u16_x4)
READ(vld1q_dup_u16) READ(vld2_dup_u32) READ(vld3q_dup_u8) READ(vld4_dup_u64)
WRITE(vst2_u8, uint8x8x2_t) WRITE(vst3q_u32, uint32x4x3_t) WRITE(vst4q_u16, uint16x8x4_t) WRITE(vst1q_u8_x2, uint8x16x2_t)
READ_LANE(vld2q_lane_u8, uint8x16x2_t, 13) READ_LANE(vld3_lane_u16, uint16x4x3_t, 2) READ_LANE(vld4q_lane_u64, uint64x2x4_t, 1)
WRITE_LANE(vst2q_lane_u32, uint32x4x2_t, 3) WRITE_LANE(vst3q_lane_u64, uint64x2x3_t, 0) WRITE_LANE(vst4_lane_u8, uint8x8x4_t, 7)

FLOAT_ONE(vrndq) FLOAT_ONE(vrndaq) FLOAT_ONE(vrndmq) FLOAT_ONE(vrndnq) FLOAT_ONE(vrndpq) FLOAT_ONE(vrecpeq)
FLOAT_ONE(vaddvq) FLOAT_ONE(vmaxvq) FLOAT_ONE(vminnmvq)
FLOAT_TWO(vmaxq) FLOAT_TWO(vminnmq) FLOAT_TWO(vpaddq) FLOAT_TWO(vpmaxq) FLOAT_TWO(vabdq) FLOAT_TWO(vcageq)
FLOAT_TWO(vcltq) FLOAT_TWO(vrecpsq) FLOAT_TWO(vrsqrtsq) FLOAT_TWO(vmulxq)
CASE(to_integers, GIVE(vaddq_s32(vcvtnq_s32_f32(SINGLES(0)), vcvtq_s32_f32(SINGLES(1)))))
CASE(to_fixed_point, GIVE(vcvtq_n_u64_f64(DOUBLES(0), 20)))
CASE(to_halves_and_back, GIVE(vcvt_f32_f16(vcvt_f16_f32(SINGLES(0)))))
CASE(fused, GIVE(vfmsq_f64(DOUBLES(0), DOUBLES(1), DOUBLES(2))))

THREE(vdotq_s32, int32x4_t, int8x16_t, int8x16_t) THREE(vdot_u32, uint32x2_t, uint8x8_t, uint8x8_t)
TWO(vaeseq_u8, uint8x16_t) TWO(vaesdq_u8, uint8x16_t) ONE(vaesmcq_u8, uint8x16_t) ONE(vaesimcq_u8, uint8x16_t)
THREE(vsha256hq_u32, uint32x4_t, uint32x4_t, uint32x4_t) THREE(vsha256h2q_u32, uint32x4_t, uint32x4_t, uint32x4_t)
TWO(vsha256su0q_u32, uint32x4_t) THREE(vsha256su1q_u32, uint32x4_t, uint32x4_t, uint32x4_t) TWO(vmull_p64, poly64_t)
MIXED(__crc32b, uint32_t, uint8_t) MIXED(__crc32ch, uint32_t, uint16_t) MIXED(__crc32cd, uint32_t, uint64_t)
