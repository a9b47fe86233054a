/* The vector API, on the compiler's generic vectors. neon.h and avx2.h define the same names.
 * Loads and stores need no alignment. */
#pragma once
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define LANES 4
#define INLINE static inline __attribute__((always_inline))

/* On every back end, + - * / between two vf work lane by lane. */
typedef float vf __attribute__((vector_size(16)));
/* The result of a comparison. */
typedef int32_t vmask __attribute__((vector_size(16)));

INLINE vf v_splat(float x) { return (vf){x, x, x, x}; }
INLINE vf v_load(const float *p) {
    vf v;
    memcpy(&v, p, sizeof v);
    return v;
}
INLINE void v_store(float *p, vf v) { memcpy(p, &v, sizeof v); }
/* Reads exactly LANES bytes. */
INLINE vf v_load_u8(const uint8_t *p) { return (vf){p[0], p[1], p[2], p[3]}; }

/* Rounds, clips to 0..255 and writes exactly LANES bytes. */
INLINE void v_store_u8(uint8_t *p, vf v) {
    for (int i = 0; i < LANES; i++) p[i] = (uint8_t)(v[i] < 0 ? 0 : v[i] > 255 ? 255 : v[i] + 0.5f);
}

/* a * b + c, and c - a * b */
INLINE vf v_fma(vf a, vf b, vf c) { return a * b + c; }
INLINE vf v_fnma(vf a, vf b, vf c) { return c - a * b; }

INLINE vmask v_less(vf a, vf b) { return a < b; }
INLINE vf v_select(vmask m, vf yes, vf no) { return (vf)((m & (vmask)yes) | (~m & (vmask)no)); }
INLINE vf v_min(vf a, vf b) { return v_select(a < b, a, b); }
INLINE vf v_max(vf a, vf b) { return v_select(a < b, b, a); }
INLINE vf v_abs(vf a) { return (vf)((vmask)a & INT32_MAX); }
INLINE vf v_sqrt(vf a) { return (vf){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])}; }
/* 1 / sqrt(a) for a positive normal number, to at least 8 bits. */
INLINE vf v_rsqrt_guess(vf a) { return v_splat(1) / v_sqrt(a); }
INLINE float v_sum(vf a) { return (a[0] + a[1]) + (a[2] + a[3]); }
INLINE vf v_reverse(vf a) { return (vf){a[3], a[2], a[1], a[0]}; }

/* Splits a positive normal number into 2^exponent * mantissa, with the mantissa in [sqrt(1/2), sqrt(2)). */
INLINE vf v_split_exponent(vf a, vf *mantissa) {
    const vmask shifted = (vmask)a - 0x3f3504f3;
    *mantissa = (vf)((shifted & 0x007fffff) + 0x3f3504f3);
    return __builtin_convertvector(shifted >> 23, vf);
}

INLINE void v_transpose(vf rows[LANES]) {
    const vf a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    for (int i = 0; i < LANES; i++) rows[i] = (vf){a[i], b[i], c[i], d[i]};
}

/* Reads 16 bytes at `offset` from each row. Byte x of row i becomes lane i of columns[x]. */
INLINE void v_load_u8_columns(const uint8_t *const rows[LANES], ptrdiff_t offset, vf columns[16]) {
    for (int x = 0; x < 16; x += LANES) {
        for (int i = 0; i < LANES; i++) columns[x + i] = v_load_u8(rows[i] + offset + x);
        v_transpose(&columns[x]);
    }
}

/* Whole numbers: 2 LANES of 16 bits, with + and -, and sums of 32 bits. Eight lanes make a block. */
typedef int16_t vshort __attribute__((vector_size(16)));
typedef int32_t vsums __attribute__((vector_size(16)));

INLINE vshort vs_load_u8(const uint8_t *p) {
    return (vshort){p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7]};
}

/* Adds each product a * b to one of its block's sums. */
INLINE vsums vs_dot(vsums sums, vshort a, vshort b) {
    for (int i = 0; i < 4; i++) sums[i] += a[i] * b[i] + a[i + 4] * b[i + 4];
    return sums;
}

/* Writes four numbers for each block: its totals in a, b, c and d. */
INLINE void vs_store_totals(int32_t *totals, vsums a, vsums b, vsums c, vsums d) {
    const vsums all[4] = {a, b, c, d};
    for (int i = 0; i < 4; i++) totals[i] = all[i][0] + all[i][1] + all[i][2] + all[i][3];
}

/* 8x8 pixels, from a picture or from 64 bytes in a row. */
typedef struct {
    uint8_t pixels[64];
} vblock;

INLINE vblock vb_load(const uint8_t *corner, ptrdiff_t stride) {
    vblock block;
    for (int y = 0; y < 8; y++) memcpy(&block.pixels[8 * y], corner + y * stride, 8);
    return block;
}

INLINE vblock vb_load_packed(const uint8_t *p) { return vb_load(p, 8); }

/* The sum of absolute differences. */
INLINE uint16_t vb_distance(vblock a, vblock b) {
    int sum = 0;
    for (int i = 0; i < 64; i++) sum += __builtin_abs(a.pixels[i] - b.pixels[i]);
    return (uint16_t)sum;
}

/* Writes 16 pixels, each the rounded mean of two from each row. */
INLINE void vb_halve(uint8_t *restrict out, const uint8_t *upper, const uint8_t *lower) {
    for (int x = 0; x < 16; x++)
        out[x] = (uint8_t)((upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2) >> 2);
}
