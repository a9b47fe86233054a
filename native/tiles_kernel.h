/* The tile step, compiled once for each back end. Each lane holds one tile. */
#include "fft.h"
#include "tiles_history.h"
#include "tiles_state.h"
#include "tiles_survey.h"

#define TILE_POWER_FLOOR 0.25f     /* per bin, under the power ratio */
#define TILE_MAX_GAIN 0.06f        /* (g - 1) / (g + 1) for the largest change of gain g that is removed */
#define TILE_SPECTRAL FC_AWAY_STEP /* how many measures come from spectra */
#define TILE_TINY 1e-4f
#define TILE_SHIFTS (2 * TILE_MAX_SHIFT + 3)

/* Windowed transforms along the rows, with `before` as real parts and `now` as imaginary parts. */
STAGE void tiles_rows(const fc_tiles *t, const int *ids, cv z[restrict 16 * 16]) {
    const uint8_t *corners[LANES];
    for (int i = 0; i < LANES; i++) corners[i] = t->before + t->offset[ids[i]];
    const ptrdiff_t stride = t->stride, to_now = t->now - t->before;
    for (int y = 0; y < 16; y++) {
        vf before[16], now[16];
        cv row[16];
        /* These tiles' traces are needed soon: a little of the fetching hides behind each row. */
        UNROLLED for (int i = 0; i < LANES / 2; i++)
            __builtin_prefetch(t->trace[ids[y % 2 * LANES / 2 + i]] + y / 2 * 16, 1);
        v_load_u8_columns(corners, y * stride, before);
        v_load_u8_columns(corners, y * stride + to_now, now);
        UNROLLED for (int x = 0; x < 16; x++) row[x] =
            c_scale((cv){before[x], now[x]}, v_splat(t->window[y][x]));
        fft16(row);
        UNROLLED for (int x = -TILE_REACH; x <= TILE_REACH; x++) z[(x & 15) * 16 + y] = row[x & 15];
    }
}

/* Transforms down the columns; then the two pictures are parted by symmetry. */
STAGE void tiles_columns(const fc_tiles *t, cv z[restrict 16 * 16], cv *restrict before, cv *restrict now) {
    for (int x = -TILE_REACH; x <= TILE_REACH; x++) {
        cv column[16], *place = &z[(x & 15) * 16];
        UNROLLED for (int y = 0; y < 16; y++) column[y] = place[y];
        fft16(column);
        UNROLLED for (int y = -TILE_REACH; y <= TILE_REACH; y++) place[y & 15] = column[y & 15];
    }
    /* Takes out the mean, which under a Hann window reaches only the eight bins around zero. */
    UNROLLED for (int k = 0; k < 9; k++) {
        const int x = k % 3 - 1, y = k / 3 - 1, place = (x & 15) * 16 + (y & 15);
        const double size = x && y ? 0.25 : -0.5, phase = M_PI * (x + y) / 16;
        if (place)
            z[place] =
                c_sub(z[place], c_rotate(z[0], (float)(size * cos(phase)), (float)(size * sin(phase))));
    }
    for (int k = 0; k < TILE_BINS; k++) {
        const cv p = z[t->bins[k].place], q = z[t->bins[k].mirror];
        before[k] = (cv){p.re + q.re, p.im - q.im};
        now[k] = (cv){p.im + q.im, q.re - p.re};
    }
}

/* The measures of the ratio of power spectra. Returns the change of gain between the frames. */
STAGE vf tiles_ratio(const fc_tiles *t, const cv *before, const cv *now, vf *restrict m) {
    const vf zero = v_splat(0), least = v_splat(TILE_POWER_FLOOR);
    vf texture = zero, growth = zero, joint = v_splat(TILE_TINY), ratios[TILE_BINS];
    for (int k = 0; k < TILE_BINS; k += CHAINS) {
        vf p[CHAINS], q[CHAINS];
        EACH_CHAIN {
            p[c] = c_power(before[k + c]);
            q[c] = c_power(now[k + c]);
        }
        EACH_CHAIN joint += c_power(c_add(before[k + c], now[k + c]));
        EACH_CHAIN {
            texture += p[c] + q[c];
            growth += q[c] - p[c];
        }
        EACH_CHAIN ratios[k + c] = (q[c] + least) / (p[c] + least);
    }
    cv ellipse = {zero, zero};
    for (int k = 0; k < TILE_BINS; k += CHAINS) {
        vf logs[CHAINS];
        EACH_CHAIN logs[c] = ratios[k + c];
        chains_log2(logs);
        EACH_CHAIN {
            ellipse.re = v_fma(logs[c], v_splat(t->bins[k + c].cos2), ellipse.re);
            ellipse.im = v_fma(logs[c], v_splat(t->bins[k + c].sin2), ellipse.im);
            ratios[k + c] = v_abs(logs[c]);
        }
    }
    vf low = zero, high = zero;
    for (int k = 0; k < TILE_LOW_BINS; k++) low += ratios[k];
    for (int k = TILE_LOW_BINS; k < TILE_BINS; k++) high += ratios[k];
    m[FC_TEXTURE] = v_sqrt(texture * v_splat(0.5f));
    m[FC_RATIO_LOW] = low * v_splat(1.0f / TILE_LOW_BINS);
    m[FC_RATIO_HIGH] = high * v_splat(1.0f / (TILE_BINS - TILE_LOW_BINS));
    m[FC_ELLIPSE] = v_sqrt(c_power(ellipse)) * v_splat(1.0f / TILE_BINS);
    return v_max(v_splat(-TILE_MAX_GAIN), v_min(v_splat(TILE_MAX_GAIN), growth / joint));
}

/* The measures of the difference, which is left in `difference`. */
STAGE void tiles_difference(const fc_tiles *t, const cv *before, const cv *now, vf gain, vf *restrict m,
                            cv *restrict difference) {
    const vf zero = v_splat(0), tiny = v_splat(TILE_TINY);
    vf change = tiny, change_xx = zero, change_yy = zero, change_xy = zero;
    vf xx = zero, yy = zero, xy = zero, bx = zero, by = zero; /* least squares for the drift */
    for (int k = 0; k < TILE_BINS; k++) {
        const struct tile_bin *bin = &t->bins[k];
        const cv s = c_add(before[k], now[k]), raw = c_sub(now[k], before[k]);
        const cv d = difference[k] = (cv){v_fnma(gain, s.re, raw.re), v_fnma(gain, s.im, raw.im)};
        const vf power = c_power(d), sum_power = c_power(s), lag = v_fnma(d.im, s.re, d.re * s.im);
        change += power;
        change_xx = v_fma(power, v_splat(bin->xx), change_xx);
        xx = v_fma(sum_power, v_splat(bin->xx), xx);
        change_yy = v_fma(power, v_splat(bin->yy), change_yy);
        yy = v_fma(sum_power, v_splat(bin->yy), yy);
        change_xy = v_fma(power, v_splat(bin->xy), change_xy);
        xy = v_fma(sum_power, v_splat(bin->xy), xy);
        bx = v_fma(lag, v_splat(bin->x), bx);
        by = v_fma(lag, v_splat(bin->y), by);
    }
    const vf unit = v_splat((float)(M_PI / 16)); /* radians per pixel in one bin, and from a sum to a mean */
    xx = xx * unit * unit + v_splat(0.1f);
    yy = yy * unit * unit + v_splat(0.1f);
    xy *= unit * unit;
    bx *= unit;
    by *= unit;
    const vf damping = (xx + yy) * v_splat(0.02f); /* along a straight edge the drift is unknown: say 0 */
    xx += damping;
    yy += damping;
    const vf determinant = xx * yy - xy * xy, fine = change_xx + change_yy + tiny;
    m[FC_DRIFT_X] = (yy * bx - xy * by) / determinant;
    m[FC_DRIFT_Y] = (xx * by - xy * bx) / determinant;
    m[FC_EXPLAINED] = (m[FC_DRIFT_X] * bx + m[FC_DRIFT_Y] * by) / change;
    m[FC_CHANGE] = v_sqrt(change);
    m[FC_FINENESS] = fine / (change * v_splat(TILE_RADIUS2));
    m[FC_STREAK_X] = (change_xx - change_yy) / fine;
    m[FC_STREAK_Y] = (change_xy + change_xy) / fine;
}

/* Turns a difference into a trace: whitened, with unit power. */
STAGE void tiles_whiten(cv trace[TILE_BINS]) {
    vf total = v_splat(TILE_TINY), weights[TILE_BINS];
    for (int k = 0; k < TILE_BINS; k += CHAINS) {
        vf power[CHAINS], weight[CHAINS];
        EACH_CHAIN power[c] = c_power(trace[k + c]);
        EACH_CHAIN weight[c] = power[c] + v_splat(TILE_POWER_FLOOR);
        chains_inverse_fourth_root(weight);
        EACH_CHAIN {
            weights[k + c] = weight[c];
            power[c] *= weight[c];
        }
        EACH_CHAIN total = v_fma(power[c], weight[c], total);
    }
    const vf unit = v_splat(1) / v_sqrt(total);
    for (int k = 0; k < TILE_BINS; k += CHAINS) {
        cv scaled[CHAINS];
        EACH_CHAIN scaled[c] = c_scale(trace[k + c], weights[k + c] * unit);
        EACH_CHAIN trace[k + c] = scaled[c];
    }
}

/* Stores the new traces and returns the old ones. Spare lanes repeat the last tile. */
STAGE void tiles_swap_traces(fc_tiles *t, const int *ids, const vf *restrict trace, vf *restrict earlier) {
    float *stored[LANES];
    for (int i = 0; i < LANES; i++) stored[i] = t->trace[ids[i]];
    for (int k = 0; k < 2 * TILE_BINS; k += LANES) {
        vf block[LANES];
        UNROLLED for (int i = 0; i < LANES; i++) block[i] = v_load(stored[i] + k);
        v_transpose(block);
        UNROLLED for (int i = 0; i < LANES; i++) {
            earlier[k + i] = block[i];
            block[i] = trace[k + i];
        }
        v_transpose(block);
        UNROLLED for (int i = 0; i < LANES; i++) v_store(stored[i] + k, block[i]);
    }
}

/* Adds `value` times the cosine of so many sixteenths of a turn. Three constants serve every angle. */
INLINE vf tiles_add_cosine(vf sum, vf value, int sixteenths) {
    const int turn = abs(((sixteenths + 8) & 15) - 8), acute = turn > 4 ? 8 - turn : turn;
    const vf size = v_splat((float)cos(M_PI * acute / 8));
    if (acute == 4) return sum;
    if (acute == 0) return turn ? sum - value : sum + value;
    return turn > 4 ? v_fnma(value, size, sum) : v_fma(value, size, sum);
}

/* The real part of a 16-point DFT of seven values, written down a column from its `middle` both ways. */
INLINE void tiles_real_transform(const cv z[TILE_REACH + 1], vf *middle) {
    UNROLLED for (int y = 0; y <= TILE_SHIFTS / 2; y++) {
        vf even = z[0].re, odd = v_splat(0);
        UNROLLED for (int k = 1; k <= TILE_REACH; k++) {
            even = tiles_add_cosine(even, z[k].re, k * y);
            odd = tiles_add_cosine(odd, z[k].im, k * y - 4);
        }
        middle[y * TILE_SHIFTS] = even + odd;
        middle[-y * TILE_SHIFTS] = even - odd;
    }
}

/* The correlation of two traces at each shift, [dy][dx] around the centre.
 * `cross` is a table [kx][ky] that holds zeros outside the kept bins. */
STAGE void tiles_correlate(const fc_tiles *t, const cv *earlier, const cv *trace, cv cross[restrict 16 * 16],
                           vf out[restrict TILE_SHIFTS][TILE_SHIFTS]) {
    const int reach = TILE_SHIFTS / 2;
    for (int k = 0; k < TILE_BINS; k++) {
        const cv a = earlier[k], b = trace[k];
        cross[t->bins[k].place] = (cv){v_fma(a.re, b.re, a.im * b.im), v_fnma(a.re, b.im, a.im * b.re)};
    }
    cv z[TILE_SHIFTS][TILE_REACH + 1];
    for (int y = 0; y <= TILE_REACH; y++) {
        cv line[16];
        UNROLLED for (int x = 0; x < 16; x++) line[x] = cross[x * 16 + y];
        fft16(line);
        UNROLLED for (int x = -reach; x <= reach; x++) z[x + reach][y] = line[x & 15];
    }
    for (int x = 0; x < TILE_SHIFTS; x++) tiles_real_transform(z[x], (vf *)out + reach * TILE_SHIFTS + x);
}

/* The top of the parabola through three values, as an offset from the middle one. */
INLINE vf tiles_vertex(vf left, vf middle, vf right) {
    const vf half = v_splat(0.5f), bend = v_max(middle + middle - left - right, v_splat(TILE_TINY));
    return v_max(-half, v_min(half, half * (right - left) / bend));
}

/* The measures of the correlation's first highest peak. */
STAGE void tiles_peak(const vf correlation[TILE_SHIFTS][TILE_SHIFTS], vf followed, vf *restrict m) {
    const int centre = TILE_SHIFTS / 2;
    vf row_peaks[TILE_SHIFTS], peak = v_splat(-2);
    float left[LANES], right[LANES], above[LANES], below[LANES], across[LANES], down[LANES];
    for (int y = 1; y < TILE_SHIFTS - 1; y++) {
        vf highest = correlation[y][1];
        UNROLLED for (int x = 2; x < TILE_SHIFTS - 1; x++) highest = v_max(highest, correlation[y][x]);
        row_peaks[y] = highest;
    }
    vf peak_row = v_splat(1);
    UNROLLED for (int y = 1; y < TILE_SHIFTS - 1; y++) {
        peak_row = v_select(v_less(peak, row_peaks[y]), v_splat(y), peak_row);
        peak = v_max(peak, row_peaks[y]);
    }
    for (int i = 0; i < LANES; i++) {
        const int y = (int)peak_row[i];
        int x = 1;
        UNROLLED for (int other = TILE_SHIFTS - 2; other > 0; other--) x =
            correlation[y][other][i] < peak[i] ? x : other;
        left[i] = correlation[y][x - 1][i];
        right[i] = correlation[y][x + 1][i];
        above[i] = correlation[y - 1][x][i];
        below[i] = correlation[y + 1][x][i];
        across[i] = (float)(x - centre);
        down[i] = (float)(y - centre);
    }
    m[FC_FOLLOWED] = followed;
    m[FC_SHIFT_X] = followed * (v_load(across) + tiles_vertex(v_load(left), peak, v_load(right)));
    m[FC_SHIFT_Y] = followed * (v_load(down) + tiles_vertex(v_load(above), peak, v_load(below)));
    m[FC_COHERENCE] = followed * peak;
    m[FC_PERSISTENCE] = followed * correlation[centre][centre];
}

static void tiles_measure(fc_tiles *t, float *out) {
    _Static_assert(TILE_SPECTRAL % LANES == 0, "measures are stored as whole vectors");
    cv cross[16 * 16];
    memset(cross, 0, sizeof cross);
    for (int start = 0; start < t->moving_count; start += LANES) {
        int ids[LANES];
        float followed[LANES];
        for (int i = 0; i < LANES; i++) {
            ids[i] = t->moving[start + i < t->moving_count ? start + i : t->moving_count - 1];
            followed[i] = t->followed[ids[i]];
        }
        cv z[16 * 16], before[TILE_BINS], now[TILE_BINS], trace[TILE_BINS], earlier[TILE_BINS];
        vf m[TILE_SPECTRAL], correlation[TILE_SHIFTS][TILE_SHIFTS];
        tiles_rows(t, ids, z);
        tiles_columns(t, z, before, now);
        tiles_difference(t, before, now, tiles_ratio(t, before, now, m), m, trace);
        tiles_whiten(trace);
        tiles_swap_traces(t, ids, &trace->re, &earlier->re);
        if (v_sum(v_load(followed)) > 0) {
            tiles_correlate(t, earlier, trace, cross, correlation);
            tiles_peak(correlation, v_load(followed), m);
        } else {
            for (int k = FC_FOLLOWED; k < TILE_SPECTRAL; k++) m[k] = v_splat(0);
        }
        for (int k = 0; k < TILE_SPECTRAL; k += LANES) {
            v_transpose(&m[k]);
            for (int i = 0; i < LANES; i++) v_store(out + ids[i] * FC_MEASURES + k, m[k + i]);
        }
    }
}

static const struct fc_tiles_kernels tiles_kernels = {
    .take = tiles_take, .survey = tiles_survey, .measure = tiles_measure, .look_back = tiles_look_back};
