/* The tile step, compiled once for each back end. Each lane holds one tile. */
#include "fft.h"
#include "tiles_state.h"

/* Spectra are scaled so that the power summed over the kept bins is a variance in gray levels. */
#define TILE_SCALE (1.41421356f / 96)
#define TILE_POWER_FLOOR 0.25f /* per bin, under the power ratio */
#define TILE_MAX_GAIN 0.06f    /* (g - 1) / (g + 1) for the largest change of gain g that is removed */
#define TILE_TINY 1e-4f
#define TILE_SHIFTS (2 * TILE_MAX_SHIFT + 3)

static void tiles_halve(const uint8_t *restrict fine, uint8_t *restrict coarse, int width, int height) {
    for (int y = 0; y < height; y++) {
        const uint8_t *a = fine + 4 * y * width, *b = a + 2 * width;
        for (int x = 0; x < width; x++)
            coarse[y * width + x] = (uint8_t)((a[2 * x] + a[2 * x + 1] + b[2 * x] + b[2 * x + 1] + 2) >> 2);
    }
}

static void tiles_survey(fc_tiles *t) {
    for (int l = 1; l < FC_LEVELS; l++) {
        const struct tile_level *fine = &t->levels[l - 1], *coarse = &t->levels[l];
        tiles_halve(fine->before, coarse->before, coarse->width, coarse->height);
        tiles_halve(fine->now, coarse->now, coarse->width, coarse->height);
    }
    for (int i = 0; i < t->count; i++) {
        const int stride = t->stride[i], centre = t->offset[i] + 4 * stride + 4;
        vf sum = v_splat(0), squares = sum, change = sum, change_squares = sum;
        for (int y = 0; y < 8; y++)
            for (int x = 0; x < 8; x += LANES) {
                const vf p = v_load_u8(t->now + centre + y * stride + x);
                const vf d = p - v_load_u8(t->before + centre + y * stride + x);
                sum = sum + p, squares = v_fma(p, p, squares);
                change = change + d, change_squares = v_fma(d, d, change_squares);
            }
        /* These sums are whole numbers below 2^24, so every back end picks the same tiles. */
        const int s = (int)v_sum(sum), c = (int)v_sum(change);
        t->texture[i] = (float)(64 * (int)v_sum(squares) - s * s) / 4096;
        t->change[i] = (float)(64 * (int)v_sum(change_squares) - c * c) / 4096;
    }
}

/* Hann-windowed pixels, less their windowed mean. */
static void tiles_gather(const fc_tiles *t, const uint8_t *picture, const int *ids, vf out[16][16]) {
    vf mean = v_splat(0);
    for (int y = 0; y < 16; y++)
        for (int x = 0; x < 16; x += LANES) {
            vf *block = &out[y][x];
            for (int i = 0; i < LANES; i++)
                block[i] = v_load_u8(picture + t->offset[ids[i]] + y * t->stride[ids[i]] + x);
            v_transpose(block);
            for (int i = 0; i < LANES; i++)
                mean = v_fma(block[i], v_splat(t->hann[y] * t->hann[x + i] / 64), mean);
        }
    for (int y = 0; y < 16; y++)
        for (int x = 0; x < 16; x++)
            out[y][x] = (out[y][x] - mean) * v_splat(t->hann[y] * t->hann[x] * TILE_SCALE / 2);
}

/* Both real pictures go through one complex transform, and are parted by symmetry. */
static void tiles_spectra(const fc_tiles *t, const int *ids, cv *before, cv *now) {
    vf a[16][16], b[16][16];
    cv z[16][16]; /* [kx][y], then [kx][ky] */
    tiles_gather(t, t->before, ids, a);
    tiles_gather(t, t->now, ids, b);
    for (int y = 0; y < 16; y++) {
        cv row[16];
        for (int x = 0; x < 16; x++) row[x] = (cv){a[y][x], b[y][x]};
        fft16(row);
        for (int x = 0; x < 16; x++) z[x][y] = row[x];
    }
    for (int x = -TILE_REACH; x <= TILE_REACH; x++) fft16(z[x & 15]);
    for (int k = 0; k < TILE_BINS; k++) {
        const int x = t->bins[k].x, y = t->bins[k].y;
        const cv p = z[x & 15][y], q = z[-x & 15][-y & 15];
        before[k] = (cv){p.re + q.re, p.im - q.im};
        now[k] = (cv){p.im + q.im, q.re - p.re};
    }
}

/* Everything that one pair of frames tells. `trace` gets the whitened difference, with unit power. */
static void tiles_pair(const fc_tiles *t, const cv *before, const cv *now, vf *m, cv *trace) {
    const vf zero = v_splat(0), tiny = v_splat(TILE_TINY), least = v_splat(TILE_POWER_FLOOR);
    vf texture = zero, growth = zero, joint = tiny, ratio[2] = {zero, zero}, ellipse_x = zero, ellipse_y = zero;
    int low_bins = 0;
    for (int k = 0; k < TILE_BINS; k++) {
        const float x = t->bins[k].x, y = t->bins[k].y, r2 = x * x + y * y;
        const vf p = c_power(before[k]), q = c_power(now[k]);
        const vf log_ratio = v_log2((q + least) / (p + least));
        texture = texture + p + q, growth = growth + q - p;
        joint = joint + c_power((cv){before[k].re + now[k].re, before[k].im + now[k].im});
        const int high = r2 > TILE_LOW_RADIUS2;
        ratio[high] = ratio[high] + v_abs(log_ratio), low_bins += !high;
        ellipse_x = v_fma(log_ratio, v_splat((x * x - y * y) / r2), ellipse_x);
        ellipse_y = v_fma(log_ratio, v_splat(2 * x * y / r2), ellipse_y);
    }
    m[FC_TEXTURE] = v_sqrt(texture * v_splat(0.5f));
    m[FC_RATIO_LOW] = ratio[0] / v_splat(low_bins);
    m[FC_RATIO_HIGH] = ratio[1] / v_splat(TILE_BINS - low_bins);
    m[FC_ELLIPSE] = v_sqrt(c_power((cv){ellipse_x, ellipse_y})) / v_splat(TILE_BINS);

    const vf gain = v_max(v_splat(-TILE_MAX_GAIN), v_min(v_splat(TILE_MAX_GAIN), growth / joint));
    vf change = tiny, fine = tiny, streak_x = zero, streak_y = zero, whitened = tiny;
    vf xx = v_splat(0.1f), yy = xx, xy = zero, bx = zero, by = zero; /* least squares for the drift */
    for (int k = 0; k < TILE_BINS; k++) {
        const float x = t->bins[k].x, y = t->bins[k].y, u = x * (6.2831853f / 16), v = y * (6.2831853f / 16);
        const cv s = {before[k].re + now[k].re, before[k].im + now[k].im};
        const cv d = {v_fnma(gain, s.re, now[k].re - before[k].re), v_fnma(gain, s.im, now[k].im - before[k].im)};
        const vf power = c_power(d), mean_power = c_power(s) * v_splat(0.25f);
        const vf lag = v_fnma(d.im, s.re, d.re * s.im) * v_splat(0.5f);
        change = change + power;
        fine = v_fma(power, v_splat(x * x + y * y), fine);
        streak_x = v_fma(power, v_splat(x * x - y * y), streak_x);
        streak_y = v_fma(power, v_splat(2 * x * y), streak_y);
        xx = v_fma(mean_power, v_splat(u * u), xx), yy = v_fma(mean_power, v_splat(v * v), yy);
        xy = v_fma(mean_power, v_splat(u * v), xy);
        bx = v_fma(lag, v_splat(u), bx), by = v_fma(lag, v_splat(v), by);
        const vf weight = v_splat(1) / v_sqrt(v_sqrt(power + least));
        trace[k] = (cv){d.re * weight, d.im * weight};
        whitened = whitened + c_power(trace[k]);
    }
    const vf unit = v_splat(1) / v_sqrt(whitened);
    for (int k = 0; k < TILE_BINS; k++) trace[k] = (cv){trace[k].re * unit, trace[k].im * unit};

    const vf damping = (xx + yy) * v_splat(0.02f); /* along a straight edge the drift is unknown: say 0 */
    xx = xx + damping, yy = yy + damping;
    const vf determinant = xx * yy - xy * xy;
    m[FC_DRIFT_X] = (yy * bx - xy * by) / determinant;
    m[FC_DRIFT_Y] = (xx * by - xy * bx) / determinant;
    m[FC_EXPLAINED] = (m[FC_DRIFT_X] * bx + m[FC_DRIFT_Y] * by) / change;
    m[FC_CHANGE] = v_sqrt(change);
    m[FC_FINENESS] = fine / (change * v_splat(TILE_RADIUS2));
    m[FC_STREAK_X] = streak_x / fine, m[FC_STREAK_Y] = streak_y / fine;
}

/* Stores the new traces and returns the old ones in their place. Spare lanes repeat the last tile. */
static void tiles_swap_traces(fc_tiles *t, const int *ids, const cv *trace, cv *earlier) {
    for (int k = 0; k < 2 * TILE_BINS; k += LANES) {
        const int im = k >= TILE_BINS, bin = k % TILE_BINS;
        vf old[LANES], new[LANES];
        for (int i = 0; i < LANES; i++) old[i] = v_load(t->trace[ids[i]] + k);
        for (int i = 0; i < LANES; i++) new[i] = im ? trace[bin + i].im : trace[bin + i].re;
        v_transpose(old), v_transpose(new);
        for (int i = 0; i < LANES; i++) v_store(t->trace[ids[i]] + k, new[i]);
        for (int i = 0; i < LANES; i++) *(im ? &earlier[bin + i].im : &earlier[bin + i].re) = old[i];
    }
}

/* The correlation of two traces at each shift, [dy][dx] around the centre. */
static void tiles_correlate(const fc_tiles *t, const cv *earlier, const cv *trace,
                            vf out[TILE_SHIFTS][TILE_SHIFTS]) {
    const int reach = TILE_SHIFTS / 2;
    const cv zero = {v_splat(0), v_splat(0)};
    cv z[TILE_REACH + 1][16]; /* [ky][kx], then [ky][dx] */
    for (int y = 0; y <= TILE_REACH; y++)
        for (int x = 0; x < 16; x++) z[y][x] = zero;
    for (int k = 0; k < TILE_BINS; k++) {
        const cv a = earlier[k], b = trace[k];
        z[t->bins[k].y][t->bins[k].x & 15] = (cv){a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im};
    }
    for (int y = 0; y <= TILE_REACH; y++) fft16(z[y]);
    for (int x = -reach; x <= reach; x++) {
        cv column[16];
        for (int y = 0; y < 16; y++) column[y] = y <= TILE_REACH ? z[y][x & 15] : zero;
        fft16(column);
        for (int y = -reach; y <= reach; y++) out[y + reach][x + reach] = column[y & 15].re;
    }
}

/* The top of the parabola through three values, as an offset from the middle one. */
static float tiles_vertex(float left, float middle, float right) {
    const float offset = (right - left) / (2 * fmaxf(2 * middle - left - right, TILE_TINY));
    return fmaxf(-0.5f, fminf(0.5f, offset));
}

static void tiles_measure(fc_tiles *t, float *out) {
    for (int start = 0; start < t->moving_count; start += LANES) {
        const int used = t->moving_count - start < LANES ? t->moving_count - start : LANES;
        int ids[LANES];
        for (int i = 0; i < LANES; i++) ids[i] = t->moving[start + (i < used ? i : used - 1)];

        cv before[TILE_BINS], now[TILE_BINS], trace[TILE_BINS], earlier[TILE_BINS];
        vf m[FC_FOLLOWED], correlation[TILE_SHIFTS][TILE_SHIFTS];
        tiles_spectra(t, ids, before, now);
        tiles_pair(t, before, now, m, trace);
        tiles_swap_traces(t, ids, trace, earlier);
        tiles_correlate(t, earlier, trace, correlation);

        vf peak = v_splat(-2), place = peak;
        for (int y = 1; y < TILE_SHIFTS - 1; y++)
            for (int x = 1; x < TILE_SHIFTS - 1; x++) {
                place = v_select(v_less(peak, correlation[y][x]), v_splat(y * TILE_SHIFTS + x), place);
                peak = v_max(peak, correlation[y][x]);
            }

        for (int i = 0; i < used; i++) {
            float *row = out + ids[i] * FC_MEASURES;
            for (int k = 0; k < FC_FOLLOWED; k++) row[k] = m[k][i];
            if (!t->followed[ids[i]]) continue;
            const int y = (int)place[i] / TILE_SHIFTS, x = (int)place[i] % TILE_SHIFTS, centre = TILE_SHIFTS / 2;
            row[FC_FOLLOWED] = 1;
            row[FC_SHIFT_X] = x - centre + tiles_vertex(correlation[y][x - 1][i], peak[i], correlation[y][x + 1][i]);
            row[FC_SHIFT_Y] = y - centre + tiles_vertex(correlation[y - 1][x][i], peak[i], correlation[y + 1][x][i]);
            row[FC_COHERENCE] = peak[i];
            row[FC_PERSISTENCE] = correlation[centre][centre][i];
        }
    }
}

static const struct fc_tiles_kernels tiles_kernels = {.survey = tiles_survey, .measure = tiles_measure};
