/* Functions that are one long chain of dependent steps. Each works on CHAINS vectors in lockstep, because
 * an in-order core such as the Cortex-A53 would otherwise wait at every step. */
#pragma once

#define CHAINS 4
#define EACH_CHAIN for (int c = 0; c < CHAINS; c++)

/* log2 of positive normal numbers, in place, within 2e-5 plus rounding; exact at powers of two.
 * The coefficients are a minimax fit of log2(1 + t) / t over the mantissa's range. */
INLINE void chains_log2(vf a[CHAINS]) {
    static const float coefficients[] = {0.25266021f, -0.39457551f, 0.48668620f, -0.72024179f, 1.44257801f};
    vf t[CHAINS], sum[CHAINS];
    EACH_CHAIN a[c] = v_split_exponent(a[c], &t[c]);
    EACH_CHAIN t[c] -= v_splat(1), sum[c] = v_splat(coefficients[0]);
    for (int i = 1; i < 5; i++) EACH_CHAIN sum[c] = v_fma(sum[c], t[c], v_splat(coefficients[i]));
    EACH_CHAIN a[c] = v_fma(sum[c], t[c], a[c]);
}

/* a^(-1/4) of positive normal numbers, in place, within 1e-5 of its value.
 * A guess g misses by e = 1 - a g^4, and the series of (1 - e)^(-1/4) corrects it. */
INLINE void chains_inverse_fourth_root(vf a[CHAINS]) {
    vf guess[CHAINS], error[CHAINS], step[CHAINS];
    EACH_CHAIN guess[c] = v_rsqrt_guess(a[c]);
    EACH_CHAIN step[c] = guess[c] * a[c];
    EACH_CHAIN guess[c] = v_rsqrt_guess(step[c]);
    EACH_CHAIN step[c] = guess[c] * guess[c];
    EACH_CHAIN step[c] *= step[c];
    EACH_CHAIN error[c] = v_fnma(a[c], step[c], v_splat(1));
    EACH_CHAIN step[c] = v_fma(error[c], v_splat(5.0f / 32), v_splat(0.25f)), error[c] *= guess[c];
    EACH_CHAIN a[c] = v_fma(error[c], step[c], guess[c]);
}
