/* The vector API on aarch64 NEON. portable.h documents it. */
#pragma once
#include <arm_neon.h>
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

INLINE vf v_fma(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }
INLINE vf v_fnma(vf a, vf b, vf c) { return vfmsq_f32(c, a, b); }

INLINE vmask v_less(vf a, vf b) { return vcltq_f32(a, b); }
INLINE vf v_select(vmask m, vf yes, vf no) { return vbslq_f32(m, yes, no); }
INLINE vf v_min(vf a, vf b) { return vminq_f32(a, b); }
INLINE vf v_max(vf a, vf b) { return vmaxq_f32(a, b); }
INLINE vf v_abs(vf a) { return vabsq_f32(a); }
INLINE vf v_sqrt(vf a) { return vsqrtq_f32(a); }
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
