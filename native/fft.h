/* Small complex DFTs, one independent transform in each lane. Include a vector header first.
 *
 * All are in place, in natural order and unscaled: X[k] = sum of x[n] exp(-2 pi i n k / N).
 * Sizes are compile-time constants, so loops unroll and twiddle factors become literals. */
#pragma once
#include <math.h>

typedef struct {
    vf re, im;
} cv;

INLINE cv c_add(cv a, cv b) { return (cv){a.re + b.re, a.im + b.im}; }
INLINE cv c_sub(cv a, cv b) { return (cv){a.re - b.re, a.im - b.im}; }
INLINE cv c_scale(cv a, vf s) { return (cv){a.re * s, a.im * s}; }
INLINE vf c_power(cv a) { return v_fma(a.re, a.re, a.im * a.im); }

/* a + i b, and a - i b */
INLINE cv c_add_i(cv a, cv b) { return (cv){a.re - b.im, a.im + b.re}; }
INLINE cv c_sub_i(cv a, cv b) { return (cv){a.re + b.im, a.im - b.re}; }

/* a + s b */
INLINE cv c_add_scaled(cv a, float s, cv b) {
    return (cv){v_fma(b.re, v_splat(s), a.re), v_fma(b.im, v_splat(s), a.im)};
}

/* a (re + i im) */
INLINE cv c_rotate(cv a, float re, float im) {
    return (cv){v_fnma(a.im, v_splat(im), a.re * v_splat(re)), v_fma(a.re, v_splat(im), a.im * v_splat(re))};
}

/* a exp(-2 pi i k / n) */
INLINE cv c_twiddle(cv a, int k, int n) {
    const vf diagonal = v_splat((float)M_SQRT1_2);
    if (k == 0) return a;
    if (4 * k == n) return (cv){a.im, -a.re};
    if (8 * k == n) return c_scale(c_sub_i(a, a), diagonal);
    if (8 * k == 3 * n) return c_scale(c_add_i(a, a), -diagonal);
    return c_rotate(a, (float)cos(2 * M_PI * k / n), (float)-sin(2 * M_PI * k / n));
}

INLINE void fft2(cv x[2]) {
    const cv a = x[0], b = x[1];
    x[0] = c_add(a, b);
    x[1] = c_sub(a, b);
}

INLINE void fft3(cv x[3]) {
    const cv sum = c_add(x[1], x[2]);
    const cv odd = c_scale(c_sub(x[1], x[2]), v_splat((float)sin(2 * M_PI / 3)));
    const cv even = c_add_scaled(x[0], -0.5f, sum);
    x[0] = c_add(x[0], sum);
    x[1] = c_sub_i(even, odd);
    x[2] = c_add_i(even, odd);
}

INLINE void fft4(cv x[4]) {
    const cv sum02 = c_add(x[0], x[2]), diff02 = c_sub(x[0], x[2]);
    const cv sum13 = c_add(x[1], x[3]), diff13 = c_sub(x[1], x[3]);
    x[0] = c_add(sum02, sum13);
    x[1] = c_sub_i(diff02, diff13);
    x[2] = c_sub(sum02, sum13);
    x[3] = c_add_i(diff02, diff13);
}

INLINE void fft5(cv x[5]) {
    const float quarter_root5 = (float)(sqrt(5) / 4);
    const float sine_ratio = (float)(sin(4 * M_PI / 5) / sin(2 * M_PI / 5));
    const vf sine = v_splat((float)sin(2 * M_PI / 5));
    const cv sum14 = c_add(x[1], x[4]), diff14 = c_sub(x[1], x[4]);
    const cv sum23 = c_add(x[2], x[3]), diff23 = c_sub(x[2], x[3]);
    const cv sum = c_add(sum14, sum23), spread = c_sub(sum14, sum23);
    const cv middle = c_add_scaled(x[0], -0.25f, sum);
    const cv even1 = c_add_scaled(middle, quarter_root5, spread);
    const cv even2 = c_add_scaled(middle, -quarter_root5, spread);
    const cv odd1 = c_scale(c_add_scaled(diff14, sine_ratio, diff23), sine);
    const cv odd2 = c_scale(c_add_scaled(diff23, -sine_ratio, diff14), sine);
    x[0] = c_add(x[0], sum);
    x[1] = c_sub_i(even1, odd1);
    x[2] = c_add_i(even2, odd2);
    x[3] = c_sub_i(even2, odd2);
    x[4] = c_add_i(even1, odd1);
}

INLINE void fft_short(cv *x, int n) {
    if (n == 2) fft2(x);
    if (n == 3) fft3(x);
    if (n == 4) fft4(x);
    if (n == 5) fft5(x);
}

/* Good and Thomas: when p and q share no factor, a DFT of p q points is a p by q DFT without twiddles.
 * Element (i, j) of that table is input `coprime_input(i, j)`; output k is element (k % p, k % q). */
INLINE int coprime_input(int i, int j, int p, int q) { return (i * q + j * p) % (p * q); }

INLINE void fft_coprime(cv *x, int p, int q) {
    cv table[5][5], column[5];
    UNROLLED for (int j = 0; j < q; j++) {
        UNROLLED for (int i = 0; i < p; i++) column[i] = x[coprime_input(i, j, p, q)];
        fft_short(column, p);
        UNROLLED for (int i = 0; i < p; i++) table[i][j] = column[i];
    }
    UNROLLED for (int i = 0; i < p; i++) fft_short(table[i], q);
    UNROLLED for (int k = 0; k < p * q; k++) x[k] = table[k % p][k % q];
}

/* Cooley and Tukey, for 4 q points. */
INLINE void fft_four_by(cv *x, int q) {
    cv table[4][4], column[4];
    UNROLLED for (int j = 0; j < q; j++) {
        UNROLLED for (int i = 0; i < 4; i++) column[i] = x[i * q + j];
        fft4(column);
        UNROLLED for (int i = 0; i < 4; i++) table[i][j] = c_twiddle(column[i], i * j, 4 * q);
    }
    UNROLLED for (int i = 0; i < 4; i++) fft_short(table[i], q);
    UNROLLED for (int k = 0; k < 4 * q; k++) x[k] = table[k % 4][k / 4];
}

INLINE void fft8(cv x[8]) { fft_four_by(x, 2); }
INLINE void fft15(cv x[15]) { fft_coprime(x, 3, 5); }
INLINE void fft16(cv x[16]) { fft_four_by(x, 4); }
INLINE void fft20(cv x[20]) { fft_coprime(x, 4, 5); }

INLINE void fft32(cv x[32]) {
    cv even[16], odd[16];
    UNROLLED for (int i = 0; i < 16; i++) {
        even[i] = x[2 * i];
        odd[i] = x[2 * i + 1];
    }
    fft16(even);
    fft16(odd);
    UNROLLED for (int k = 0; k < 16; k++) {
        const cv turned = c_twiddle(odd[k], k, 32);
        x[k] = c_add(even[k], turned);
        x[k + 16] = c_sub(even[k], turned);
    }
}
