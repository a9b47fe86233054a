/* The paper's step, compiled once for each back end. Each stage works on a piece that fits the first-level
 * cache. */
#include "fft.h"
#include "paper_state.h"

/* A band is LANES vertical frequencies, for every column. */
INLINE cv *paper_band(fc_paper *paper, int ky) {
    return (cv *)paper->spectrum + ky / LANES * PAPER_BAND_STRIDE;
}

/* Keeps the new pixels, and returns the sum of |change| (1 - window). The compiler vectorises the row. */
STAGE float paper_take_pixels(fc_paper *restrict paper, const uint8_t *restrict pixels, ptrdiff_t stride) {
    double outer = 0;
    for (int y = 0; y < PAPER_H; y++) {
        const uint8_t *row = pixels + y * stride;
        int total = 0, windowed = 0;
        for (int x = 0; x < PAPER_W; x++) {
            const uint8_t now = row[x], last = paper->pixels[y][x];
            const uint8_t change = (uint8_t)((now > last ? now : last) - (now > last ? last : now));
            total += change;
            windowed += (int16_t)change * paper->window_x_fixed[x];
            paper->pixels[y][x] = now;
        }
        outer += total - paper->window_y[y] * (windowed * (1.0 / PAPER_WINDOW_ONE));
    }
    return (float)outer;
}

/* 240-point DFTs of 2 LANES columns: the left ones as real parts, the right ones as imaginary parts. */
STAGE void paper_columns(const fc_paper *restrict paper, int x, cv table[restrict PAPER_H]) {
    for (int j = 0; j < 16; j++) {
        cv z[15];
        UNROLLED for (int i = 0; i < 15; i++) {
            const int y = paper->column_input[j][i];
            const uint8_t *pixels = &paper->pixels[y][x];
            z[i] = c_scale((cv){v_load_u8(pixels), v_load_u8(pixels + LANES)}, v_splat(paper->window_y[y]));
        }
        fft15(z);
        UNROLLED for (int i = 0; i < 15; i++) table[i * 16 + j] = z[i];
    }
    for (int i = 0; i < 15; i++) fft16(&table[i * 16]);
}

/* Parts the paired columns by symmetry, and turns them so that ky runs along the lanes. */
STAGE void paper_unpair(fc_paper *restrict paper, int x, const cv table[restrict PAPER_H]) {
    for (int ky = 0; ky < PAPER_KY; ky += LANES) {
        cv *left = paper_band(paper, ky) + x, *right = left + LANES;
        const uint8_t *up = &paper->column_output[ky], *down = &paper->column_output[PAPER_H - ky];
        vf sum[LANES], difference[LANES];
        UNROLLED for (int i = 0; i < LANES; i++) {
            sum[i] = table[up[i]].re + table[down[-i]].re;
            difference[i] = table[down[-i]].re - table[up[i]].re;
        }
        v_transpose(sum);
        v_transpose(difference);
        UNROLLED for (int i = 0; i < LANES; i++) {
            left[i].re = sum[i];
            right[i].im = difference[i];
        }
        UNROLLED for (int i = 0; i < LANES; i++) {
            sum[i] = table[up[i]].im + table[down[-i]].im;
            difference[i] = table[up[i]].im - table[down[-i]].im;
        }
        v_transpose(sum);
        v_transpose(difference);
        UNROLLED for (int i = 0; i < LANES; i++) {
            right[i].re = sum[i];
            left[i].im = difference[i];
        }
    }
}

/* 320-point DFTs along a band, as 20 by 16. The power above the floor replaces the band's first half. */
STAGE void paper_rows(const fc_paper *paper, cv *band, cv table[restrict PAPER_W]) {
    for (int j = 0; j < 16; j++) {
        cv z[20];
        UNROLLED for (int i = 0; i < 20; i++) z[i] =
            c_scale(band[i * 16 + j], v_splat(paper->window_x[i * 16 + j]));
        fft20(z);
        table[j] = z[0];
        UNROLLED for (int k = 1; k < 20; k++) table[k * 16 + j] =
            c_rotate(z[k], paper->row_twiddles[j][k][0], paper->row_twiddles[j][k][1]);
    }
    const vf floor = v_splat(paper->noise_floor);
    vf *power = (vf *)band;
    for (int k = 0; k < 20; k++) {
        cv z[16];
        UNROLLED for (int j = 0; j < 16; j++) z[j] = table[k * 16 + j];
        fft16(z);
        UNROLLED for (int j = 0; j < 16; j++) power[j * 20 + k] =
            v_fma(z[j].re, z[j].re, v_fma(z[j].im, z[j].im, floor));
    }
}

/* Both ratios for one group of rows, zero outside the disc. Returns where the next group's `last` starts. */
STAGE float *paper_ratios(fc_paper *paper, int group, float *last) {
    const int first_row = group * PAPER_GROUP, length = paper->group_length[group];
    /* The line ky = 0 is its own mirror image, which will be added later. */
    vf share = v_splat(1);
    share[0] = 0.5f;
    for (int ky = 0; ky < PAPER_KY; ky += LANES, share = v_splat(1)) {
        const vf *power = (const vf *)paper_band(paper, ky) + first_row;
        float *rise = &paper->ratios[0][PAPER_MARGIN + ky], *fall = &paper->ratios[1][PAPER_MARGIN + ky];
        if (ky >= length) {
            UNROLLED for (int i = 0; i < PAPER_GROUP; i++) {
                v_store(rise + i * PAPER_RATIO_STRIDE, v_splat(0));
                v_store(fall + i * PAPER_RATIO_STRIDE, v_splat(0));
            }
            continue;
        }
        UNROLLED for (int i = 0; i < PAPER_GROUP; i++, last += LANES) {
            const vf weight =
                share * v_load(&paper->edge_mask[PAPER_KY - paper->disc_length[first_row + i] + ky]);
            const vf now = power[i], before = v_load(last);
            v_store(last, now);
            v_store(rise + i * PAPER_RATIO_STRIDE, weight * now / before);
            v_store(fall + i * PAPER_RATIO_STRIDE, weight * before / now);
        }
    }
    return last;
}

/* Radon by shears: at each angle, adds the group's rows to the projection, each at its own offset. */
STAGE void paper_project(fc_paper *paper, int group) {
    const int to_fall = sizeof paper->ratios[0] / sizeof(float);
    for (int a = 0; a < PAPER_ANGLES; a++) {
        const struct paper_angle *angle = &paper->angles[a];
        const int first = angle->first_bin[group] & -LANES, bins = angle->end_bin[group] - first;
        const float *rows[PAPER_GROUP];
        UNROLLED for (int i = 0; i < PAPER_GROUP; i++) rows[i] = (const float *)paper->ratios + PAPER_MARGIN +
                                                                 i * PAPER_RATIO_STRIDE + first +
                                                                 angle->shear[group * PAPER_GROUP + i];
        float *rise = &paper->projections[a][0][PAPER_REACH + first], *fall = rise + 2 * PAPER_REACH;
        for (ptrdiff_t bin = 0; bin < bins; bin += LANES) {
            vf rise_sum = v_load(rise + bin), fall_sum = v_load(fall + bin);
            UNROLLED for (int i = 0; i < PAPER_GROUP; i++) {
                rise_sum += v_load(rows[i] + bin);
                fall_sum += v_load(rows[i] + bin + to_fall);
            }
            v_store(rise + bin, rise_sum);
            v_store(fall + bin, fall_sum);
        }
    }
}

/* Adds the mirrored half of the spectrum, returns the heaviest strip and clears the projection. */
STAGE float paper_peak(const struct paper_angle *angle, float *zero_bin) {
    float whole[LANES + PAPER_REACH];
    const int reach = angle->reach;
    for (int bin = -LANES; bin < reach + LANES; bin += LANES)
        v_store(&whole[LANES + bin],
                v_load(zero_bin + bin) + v_reverse(v_load(zero_bin - bin - (LANES - 1))));
    memset(zero_bin - reach, 0, 2 * (size_t)reach * sizeof(float));

    vf peak = v_splat(0);
    for (const float *middle = &whole[LANES]; middle < &whole[LANES + reach]; middle += LANES) {
        vf strip = v_load(middle);
        for (int away = 1; away <= angle->taps; away++)
            strip = v_fma(v_load(middle - away) + v_load(middle + away), v_splat(angle->strip[away]), strip);
        peak = v_max(peak, strip);
    }
    float highest = 0;
    for (int lane = 0; lane < LANES; lane++) highest = peak[lane] > highest ? peak[lane] : highest;
    return highest;
}

static void paper_step(fc_paper *paper, const uint8_t *pixels, ptrdiff_t stride, struct paper_sums *sums) {
    cv table[PAPER_W];
    sums->outer = paper_take_pixels(paper, pixels, stride);
    for (int x = 0; x < PAPER_W; x += 2 * LANES) {
        paper_columns(paper, x, table);
        paper_unpair(paper, x, table);
    }
    for (int ky = 0; ky < PAPER_KY; ky += LANES) paper_rows(paper, paper_band(paper, ky), table);

    float *last = paper->last_power;
    for (int group = 0; group < PAPER_W / PAPER_GROUP; group++) {
        last = paper_ratios(paper, group, last);
        paper_project(paper, group);
    }
    vf total = v_splat(0);
    for (int ky = 0; ky < PAPER_KY; ky += LANES) total += v_load(&paper->projections[0][0][PAPER_REACH + ky]);
    sums->ratio = v_sum(total);
    for (int a = 0; a < PAPER_ANGLES; a++)
        for (int way = 0; way < 2; way++)
            sums->peak[way][a] = paper_peak(&paper->angles[a], &paper->projections[a][way][PAPER_REACH]);
}

static const struct fc_paper_kernels paper_kernels = {.step = paper_step};
