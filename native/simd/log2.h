/* Include one back end's vector header first. */
#pragma once

/* log2 of a positive normal number, within 2e-5 plus rounding; exact at powers of two.
 * The coefficients are a minimax fit of log2(1 + t) over the mantissa's range. */
INLINE vf v_log2(vf a) {
    vf mantissa;
    const vf exponent = v_split_exponent(a, &mantissa);
    const vf t = mantissa - v_splat(1.0f);
    vf p = v_fma(v_splat(0.25266021f), t, v_splat(-0.39457551f));
    p = v_fma(p, t, v_splat(0.48668620f));
    p = v_fma(p, t, v_splat(-0.72024179f));
    p = v_fma(p, t, v_splat(1.44257801f));
    return v_fma(p, t, exponent);
}
