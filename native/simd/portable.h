/* The vector API, on the compiler's generic vectors. neon.h and avx2.h define the same names.
 * Loads and stores need no alignment. */
#pragma once
#include <math.h>
#include <stdint.h>
#include <string.h>

#define LANES 4
#define INLINE static inline __attribute__((always_inline))

/* On every back end, + - * / between two vf work lane by lane. */
typedef float vf __attribute__((vector_size(16)));
/* The result of a comparison. */
typedef int32_t vmask __attribute__((vector_size(16)));

INLINE vf v_splat(float x) { return (vf){x, x, x, x}; }
INLINE vf v_load(const float *p) { vf v; memcpy(&v, p, sizeof v); return v; }
INLINE void v_store(float *p, vf v) { memcpy(p, &v, sizeof v); }
/* Reads exactly LANES bytes. */
INLINE vf v_load_u8(const uint8_t *p) { return (vf){p[0], p[1], p[2], p[3]}; }

/* a * b + c, and c - a * b */
INLINE vf v_fma(vf a, vf b, vf c) { return a * b + c; }
INLINE vf v_fnma(vf a, vf b, vf c) { return c - a * b; }

INLINE vmask v_less(vf a, vf b) { return a < b; }
INLINE vf v_select(vmask m, vf yes, vf no) { return (vf)((m & (vmask)yes) | (~m & (vmask)no)); }
INLINE vf v_min(vf a, vf b) { return v_select(a < b, a, b); }
INLINE vf v_max(vf a, vf b) { return v_select(a < b, b, a); }
INLINE vf v_abs(vf a) { return (vf)((vmask)a & INT32_MAX); }
INLINE vf v_sqrt(vf a) { return (vf){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])}; }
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
