/* What paper.c shares with paper_kernel.h.
 *
 * The spectrum of a real picture is point-symmetric, so only the vertical frequencies ky = 0..119 are
 * computed. They run along the lanes. Spectrum row r holds the horizontal frequency kx = r - 160. */
#pragma once
#include <stdalign.h>

#include "paper.h"

enum {
    PAPER_W = FC_PAPER_WIDTH,
    PAPER_H = FC_PAPER_HEIGHT,
    PAPER_KY = PAPER_H / 2,
    PAPER_ANGLES = FC_PAPER_ANGLES,
    /* Keeps the bands of `spectrum` from falling into the same cache sets. */
    PAPER_BAND_STRIDE = PAPER_W + 5,
    /* Spectrum rows that are summed in registers before a projection is touched. */
    PAPER_GROUP = 8,
    /* Zeros around a row of ratios: the steepest shear across a group (31), plus a vector. */
    PAPER_MARGIN = 40,
    PAPER_RATIO_STRIDE = PAPER_KY + PAPER_MARGIN,
    /* Projection bins on each side of zero: the steepest shear (681), a row and a margin. */
    PAPER_REACH = 848,
    /* Neighbours on each side that the widest strip covers. */
    PAPER_TAPS = 3,
    PAPER_WINDOW_ONE = 32767,
};

struct paper_angle {
    int shear[PAPER_W]; /* frequency (r, ky) falls into bin ky - shear[r] */
    int first_bin[PAPER_W / PAPER_GROUP], end_bin[PAPER_W / PAPER_GROUP];
    int reach; /* no bin this far from zero is used; a multiple of 8 */
    int taps;
    float strip[PAPER_TAPS + 1]; /* weight of the bins 0, 1, ... away from a strip's middle */
};

struct paper_sums {
    float peak[2][PAPER_ANGLES];
    float ratio;
    float outer;
};

struct fc_paper {
    alignas(64) float spectrum[PAPER_KY * PAPER_BAND_STRIDE * 2];
    alignas(64) float last_power[PAPER_W * PAPER_KY]; /* in the order in which it is read */
    alignas(64) float ratios[2][PAPER_MARGIN + PAPER_GROUP * PAPER_RATIO_STRIDE];
    alignas(64) float projections[PAPER_ANGLES][2][2 * PAPER_REACH];
    alignas(64) uint8_t pixels[PAPER_H][PAPER_W];

    float window_y[PAPER_H];
    float window_x[PAPER_W];         /* also scales and centres the spectrum */
    int16_t window_x_fixed[PAPER_W]; /* plain Hann, in units of 1 / PAPER_WINDOW_ONE */
    uint8_t column_input[16][15];    /* index maps of the 15 by 16 column transform */
    uint8_t column_output[PAPER_H + 1];
    float row_twiddles[16][20][2];
    int disc_length[PAPER_W]; /* row r is inside the disc for ky below this */
    int group_length[PAPER_W / PAPER_GROUP];
    float edge_mask[2 * PAPER_KY]; /* ones, then zeros */
    struct paper_angle angles[PAPER_ANGLES];
    struct paper_sums unchanged; /* what two equal frames give */
    float noise_floor;
    bool has_last;
    const struct fc_paper_kernels *kernels;
};

struct fc_paper_kernels {
    void (*step)(fc_paper *paper, const uint8_t *pixels, ptrdiff_t stride, struct paper_sums *sums);
};
