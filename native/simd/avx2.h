/* The vector API on x86-64 AVX2 with FMA. portable.h documents it. */
#pragma once
#include <immintrin.h>
#include <stddef.h>
#include <stdint.h>

#define LANES 8
#define INLINE static inline __attribute__((always_inline))

typedef __m256 vf;
typedef __m256 vmask;

INLINE vf v_splat(float x) { return _mm256_set1_ps(x); }
INLINE vf v_load(const float *p) { return _mm256_loadu_ps(p); }
INLINE void v_store(float *p, vf v) { _mm256_storeu_ps(p, v); }
INLINE vf v_load_u8(const uint8_t *p) { return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(p))); }

INLINE void v_store_u8(uint8_t *p, vf v) {
    const __m256i whole = _mm256_cvtps_epi32(v);
    const __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
    _mm_storeu_si64(p, _mm_packus_epi16(shorts, shorts));
}

INLINE vf v_fma(vf a, vf b, vf c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vf v_fnma(vf a, vf b, vf c) { return _mm256_fnmadd_ps(a, b, c); }

INLINE vmask v_less(vf a, vf b) { return _mm256_cmp_ps(a, b, _CMP_LT_OQ); }
INLINE vf v_select(vmask m, vf yes, vf no) { return _mm256_blendv_ps(no, yes, m); }
INLINE vf v_min(vf a, vf b) { return _mm256_min_ps(a, b); }
INLINE vf v_max(vf a, vf b) { return _mm256_max_ps(a, b); }
INLINE vf v_abs(vf a) { return _mm256_andnot_ps(_mm256_set1_ps(-0.0f), a); }
INLINE vf v_sqrt(vf a) { return _mm256_sqrt_ps(a); }
INLINE vf v_rsqrt_guess(vf a) { return _mm256_rsqrt_ps(a); }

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

INLINE void v_load_u8_columns(const uint8_t *const rows[LANES], ptrdiff_t offset, vf columns[16]) {
    __m256i pairs[4];
    for (int i = 0; i < 4; i++)
        pairs[i] =
            _mm256_loadu2_m128i((const void *)(rows[i + 4] + offset), (const void *)(rows[i] + offset));
    const __m256i low01 = _mm256_unpacklo_epi32(pairs[0], pairs[1]),
                  high01 = _mm256_unpackhi_epi32(pairs[0], pairs[1]);
    const __m256i low23 = _mm256_unpacklo_epi32(pairs[2], pairs[3]),
                  high23 = _mm256_unpackhi_epi32(pairs[2], pairs[3]);
    const __m256i words[4] = {_mm256_unpacklo_epi64(low01, low23), _mm256_unpackhi_epi64(low01, low23),
                              _mm256_unpacklo_epi64(high01, high23), _mm256_unpackhi_epi64(high01, high23)};
    /* A shuffle index with its top bit set gives zero. */
    const __m256i first_bytes =
        _mm256_setr_epi32(0, 4, 8, 12, 0, 4, 8, 12) | _mm256_set1_epi32((int)0x80808000);
    for (int x = 0; x < 16; x++) {
        const __m256i bytes = _mm256_add_epi32(first_bytes, _mm256_set1_epi32(x % 4));
        columns[x] = _mm256_cvtepi32_ps(_mm256_shuffle_epi8(words[x / 4], bytes));
    }
}

typedef int16_t vshort __attribute__((vector_size(32)));
typedef __m256i vsums;

INLINE vshort vs_load_u8(const uint8_t *p) {
    return (vshort)_mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)p));
}

INLINE vsums vs_dot(vsums sums, vshort a, vshort b) {
    return _mm256_add_epi32(sums, _mm256_madd_epi16((__m256i)a, (__m256i)b));
}

INLINE void vs_store_totals(int32_t *totals, vsums a, vsums b, vsums c, vsums d) {
    _mm256_storeu_si256((void *)totals, _mm256_hadd_epi32(_mm256_hadd_epi32(a, b), _mm256_hadd_epi32(c, d)));
}

typedef struct {
    __m256i top, bottom;
} vblock;

INLINE vblock vb_load(const uint8_t *corner, ptrdiff_t stride) {
    __m128i pairs[4];
    for (int i = 0; i < 4; i++, corner += 2 * stride)
        pairs[i] = _mm_unpacklo_epi64(_mm_loadu_si64(corner), _mm_loadu_si64(corner + stride));
    return (vblock){_mm256_setr_m128i(pairs[0], pairs[1]), _mm256_setr_m128i(pairs[2], pairs[3])};
}

INLINE vblock vb_load_packed(const uint8_t *p) {
    return (vblock){_mm256_loadu_si256((const void *)p), _mm256_loadu_si256((const void *)(p + 32))};
}

INLINE uint16_t vb_distance(vblock a, vblock b) {
    const __m256i four = _mm256_sad_epu8(a.top, b.top) + _mm256_sad_epu8(a.bottom, b.bottom);
    const __m128i two = _mm256_castsi256_si128(four) + _mm256_extracti128_si256(four, 1);
    return (uint16_t)_mm_cvtsi128_si32(two + _mm_unpackhi_epi64(two, two));
}

INLINE void vb_halve(uint8_t *out, const uint8_t *upper, const uint8_t *lower) {
    const __m256i ones = _mm256_set1_epi8(1);
    const vshort above = (vshort)_mm256_maddubs_epi16(_mm256_loadu_si256((const void *)upper), ones);
    const vshort below = (vshort)_mm256_maddubs_epi16(_mm256_loadu_si256((const void *)lower), ones);
    const __m256i means = (__m256i)((above + below + 2) >> 2);
    _mm_storeu_si128((void *)out,
                     _mm_packus_epi16(_mm256_castsi256_si128(means), _mm256_extracti128_si256(means, 1)));
}
