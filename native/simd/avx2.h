/* The vector API on x86-64 AVX2 with FMA. portable.h documents it. */
#pragma once
#include <immintrin.h>
#include <stdint.h>

#define LANES 8
#define INLINE static inline __attribute__((always_inline))

typedef __m256 vf;
typedef __m256 vmask;

INLINE vf v_splat(float x) { return _mm256_set1_ps(x); }
INLINE vf v_load(const float *p) { return _mm256_loadu_ps(p); }
INLINE void v_store(float *p, vf v) { _mm256_storeu_ps(p, v); }
INLINE vf v_load_u8(const uint8_t *p) { return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(p))); }

INLINE vf v_fma(vf a, vf b, vf c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vf v_fnma(vf a, vf b, vf c) { return _mm256_fnmadd_ps(a, b, c); }

INLINE vmask v_less(vf a, vf b) { return _mm256_cmp_ps(a, b, _CMP_LT_OQ); }
INLINE vf v_select(vmask m, vf yes, vf no) { return _mm256_blendv_ps(no, yes, m); }
INLINE vf v_min(vf a, vf b) { return _mm256_min_ps(a, b); }
INLINE vf v_max(vf a, vf b) { return _mm256_max_ps(a, b); }
INLINE vf v_abs(vf a) { return _mm256_andnot_ps(_mm256_set1_ps(-0.0f), a); }
INLINE vf v_sqrt(vf a) { return _mm256_sqrt_ps(a); }

INLINE float v_sum(vf a) {
    const __m128 four = _mm256_castps256_ps128(a) + _mm256_extractf128_ps(a, 1);
    const __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}

INLINE vf v_reverse(vf a) { return _mm256_permutevar8x32_ps(a, _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0)); }

INLINE vf v_split_exponent(vf a, vf *mantissa) {
    const __m256i origin = _mm256_set1_epi32(0x3f3504f3);
    const __m256i shifted = _mm256_sub_epi32(_mm256_castps_si256(a), origin);
    const __m256i fraction = _mm256_and_si256(shifted, _mm256_set1_epi32(0x007fffff));
    *mantissa = _mm256_castsi256_ps(_mm256_add_epi32(fraction, origin));
    return _mm256_cvtepi32_ps(_mm256_srai_epi32(shifted, 23));
}

INLINE void v_transpose(vf rows[LANES]) {
    vf quads[LANES];
    for (int i = 0; i < LANES; i += 4) {
        const vf low01 = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
        const vf high01 = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
        const vf low23 = _mm256_unpacklo_ps(rows[i + 2], rows[i + 3]);
        const vf high23 = _mm256_unpackhi_ps(rows[i + 2], rows[i + 3]);
        quads[i] = _mm256_shuffle_ps(low01, low23, 0x44);
        quads[i + 1] = _mm256_shuffle_ps(low01, low23, 0xee);
        quads[i + 2] = _mm256_shuffle_ps(high01, high23, 0x44);
        quads[i + 3] = _mm256_shuffle_ps(high01, high23, 0xee);
    }
    for (int i = 0; i < 4; i++) {
        rows[i] = _mm256_insertf128_ps(quads[i], _mm256_castps256_ps128(quads[i + 4]), 1);
        rows[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
    }
}
