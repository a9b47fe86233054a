/* The vector API on aarch64 NEON. portable.h documents it. */
#pragma once
#include <arm_neon.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define LANES 4
#define INLINE static inline __attribute__((always_inline))

typedef float32x4_t vf;
typedef uint32x4_t vmask;

INLINE vf v_splat(float x) { return vdupq_n_f32(x); }
INLINE vf v_load(const float *p) { return vld1q_f32(p); }
INLINE void v_store(float *p, vf v) { vst1q_f32(p, v); }

INLINE vf v_load_u8(const uint8_t *p) {
    static const uint8_t widen[16] = {0, 255, 255, 255, 1, 255, 255, 255, 2, 255, 255, 255, 3, 255, 255, 255};
    uint32_t word;
    memcpy(&word, p, sizeof word);
    const uint8x16_t bytes = vreinterpretq_u8_u32(vdupq_n_u32(word));
    return vcvtq_f32_u32(vreinterpretq_u32_u8(vqtbl1q_u8(bytes, vld1q_u8(widen))));
}

INLINE void v_store_u8(uint8_t *p, vf v) {
    const uint16x4_t shorts = vqmovn_u32(vcvtnq_u32_f32(v));
    const uint32_t word = vget_lane_u32(vreinterpret_u32_u8(vqmovn_u16(vcombine_u16(shorts, shorts))), 0);
    memcpy(p, &word, sizeof word);
}

INLINE vf v_fma(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }
INLINE vf v_fnma(vf a, vf b, vf c) { return vfmsq_f32(c, a, b); }

INLINE vmask v_less(vf a, vf b) { return vcltq_f32(a, b); }
INLINE vf v_select(vmask m, vf yes, vf no) { return vbslq_f32(m, yes, no); }
INLINE vf v_min(vf a, vf b) { return vminq_f32(a, b); }
INLINE vf v_max(vf a, vf b) { return vmaxq_f32(a, b); }
INLINE vf v_abs(vf a) { return vabsq_f32(a); }
INLINE vf v_sqrt(vf a) { return vsqrtq_f32(a); }
INLINE vf v_rsqrt_guess(vf a) { return vrsqrteq_f32(a); }
INLINE float v_sum(vf a) { return vaddvq_f32(a); }

INLINE vf v_reverse(vf a) {
    const vf pairs = vrev64q_f32(a);
    return vextq_f32(pairs, pairs, 2);
}

INLINE vf v_split_exponent(vf a, vf *mantissa) {
    const int32x4_t origin = vdupq_n_s32(0x3f3504f3);
    const int32x4_t shifted = vsubq_s32(vreinterpretq_s32_f32(a), origin);
    *mantissa = vreinterpretq_f32_s32(vaddq_s32(vandq_s32(shifted, vdupq_n_s32(0x007fffff)), origin));
    return vcvtq_f32_s32(vshrq_n_s32(shifted, 23));
}

INLINE void v_transpose(vf rows[LANES]) {
    const float64x2_t even01 = vreinterpretq_f64_f32(vtrn1q_f32(rows[0], rows[1]));
    const float64x2_t odd01 = vreinterpretq_f64_f32(vtrn2q_f32(rows[0], rows[1]));
    const float64x2_t even23 = vreinterpretq_f64_f32(vtrn1q_f32(rows[2], rows[3]));
    const float64x2_t odd23 = vreinterpretq_f64_f32(vtrn2q_f32(rows[2], rows[3]));
    rows[0] = vreinterpretq_f32_f64(vtrn1q_f64(even01, even23));
    rows[1] = vreinterpretq_f32_f64(vtrn1q_f64(odd01, odd23));
    rows[2] = vreinterpretq_f32_f64(vtrn2q_f64(even01, even23));
    rows[3] = vreinterpretq_f32_f64(vtrn2q_f64(odd01, odd23));
}

INLINE void v_load_u8_columns(const uint8_t *const rows[LANES], ptrdiff_t offset, vf columns[16]) {
    vf words[LANES];
    for (int i = 0; i < LANES; i++) words[i] = vreinterpretq_f32_u8(vld1q_u8(rows[i] + offset));
    v_transpose(words);
    for (int i = 0; i < 4; i++) {
        const uint32x4_t word = vreinterpretq_u32_f32(words[i]);
        /* The conversion from fixed point shifts each byte down at no cost. */
        columns[4 * i] = vcvtq_f32_u32(word & 0xff);
        columns[4 * i + 1] = vcvtq_n_f32_u32(word & 0xff00, 8);
        columns[4 * i + 2] = vcvtq_n_f32_u32(word & 0xff0000, 16);
        columns[4 * i + 3] = vcvtq_f32_u32(word >> 24);
    }
}

typedef int16x8_t vshort;
typedef int32x4_t vsums;

INLINE vshort vs_load_u8(const uint8_t *p) { return vreinterpretq_s16_u16(vmovl_u8(vld1_u8(p))); }

INLINE vsums vs_dot(vsums sums, vshort a, vshort b) {
    return vmlal_high_s16(vmlal_s16(sums, vget_low_s16(a), vget_low_s16(b)), a, b);
}

INLINE void vs_store_totals(int32_t *totals, vsums a, vsums b, vsums c, vsums d) {
    vst1q_s32(totals, vpaddq_s32(vpaddq_s32(a, b), vpaddq_s32(c, d)));
}

typedef struct {
    uint8x16_t rows[4];
} vblock;

INLINE vblock vb_load(const uint8_t *corner, ptrdiff_t stride) {
    vblock block;
    for (int i = 0; i < 4; i++, corner += 2 * stride)
        block.rows[i] = vcombine_u8(vld1_u8(corner), vld1_u8(corner + stride));
    return block;
}

INLINE vblock vb_load_packed(const uint8_t *p) {
    return (vblock){{vld1q_u8(p), vld1q_u8(p + 16), vld1q_u8(p + 32), vld1q_u8(p + 48)}};
}

INLINE uint16_t vb_distance(vblock a, vblock b) {
    uint16x8_t sums = vpaddlq_u8(vabdq_u8(a.rows[0], b.rows[0]));
    for (int i = 1; i < 4; i++) sums = vpadalq_u8(sums, vabdq_u8(a.rows[i], b.rows[i]));
    return vaddvq_u16(sums);
}

INLINE void vb_halve(uint8_t *out, const uint8_t *upper, const uint8_t *lower) {
    const uint16x8_t left = vpadalq_u8(vpaddlq_u8(vld1q_u8(upper)), vld1q_u8(lower));
    const uint16x8_t right = vpadalq_u8(vpaddlq_u8(vld1q_u8(upper + 16)), vld1q_u8(lower + 16));
    vst1q_u8(out, vrshrn_high_n_u16(vrshrn_n_u16(left, 2), right, 2));
}
