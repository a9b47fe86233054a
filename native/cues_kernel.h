/* The cues of each moving tile, and their running means. Lanes are neighbouring cells, and a `cv` is a
 * vector in the picture: re to the right, im down. */
#pragma once
#include "fft.h"
#include "regions_state.h"

#define LONG_S 1.2f /* time constants */
#define SHORT_S 0.4f
#define HABIT_S 0.5f
#define HALF_WEIGHT_CHANGE 3.0f /* gray levels; beyond a few times this, contrast no longer matters */
#define FORGOTTEN 1e-3f
#define CUES_TINY 1e-12f /* keeps still lanes finite */

/* Maps 0..infinity to 0..1, reaching a half at `half`, so that no single frame can dominate a mean. */
INLINE vf squash(vf value, vf half) { return value / (value + half); }
INLINE vf squash_at(vf value, float half) { return squash(value, v_splat(half)); }
INLINE vf dot(cv a, cv b) { return v_fma(a.re, b.re, a.im * b.im); }
INLINE vf length(cv a) { return v_sqrt(c_power(a)); }
INLINE cv plus_times(cv a, cv b, vf s) { return (cv){v_fma(b.re, s, a.re), v_fma(b.im, s, a.im)}; }
/* One over the speed, or less for a motion slower than `slow`. Times the motion, it gives the heading. */
INLINE vf per_speed(vf speed, float slow) { return v_splat(1) / (speed + v_splat(slow)); }

struct motion {
    vf weight, change, drift_speed, shift_speed;
    cv drift, shift;
};

INLINE struct motion motion_at(const float *planes, ptrdiff_t cells) {
    vf v[MOTION_PLANES];
    UNROLLED for (int i = 0; i < MOTION_PLANES; i++) v[i] = v_load(planes + i * cells);
    return (struct motion){v[MOTION_WEIGHT],
                           v[MOTION_CHANGE],
                           v[MOTION_DRIFT_SPEED],
                           v[MOTION_SHIFT_SPEED],
                           {v[MOTION_DRIFT_X], v[MOTION_DRIFT_Y]},
                           {v[MOTION_SHIFT_X], v[MOTION_SHIFT_Y]}};
}

/* The cues of a tile and its eight neighbours, which stand in for a body. */
STAGE void cues_of_body(const fc_regions *r, int cell, int pitch, vf *restrict cue) {
    const vf zero = v_splat(0), one = v_splat(1);
    const cv own = motion_at(r->now + cell, r->cells).drift;
    vf weight = v_splat(1e-6f), weight_before = weight, drift_speed = zero, shift_speed = zero;
    vf divergence = zero, curl = zero;
    cv drift = {zero, zero}, shift = drift, drift_before = drift;
    for (int j = -1; j <= 1; j++) UNROLLED for (int i = -1; i <= 1; i++) {
            const struct motion now = motion_at(r->now + cell + j * pitch + i, r->cells);
            const struct motion before = motion_at(r->before + cell + j * pitch + i, r->cells);
            const cv relative = c_scale(c_sub(now.drift, own), now.weight), away = {v_splat(i), v_splat(j)};
            weight += now.weight;
            weight_before += before.weight;
            drift = plus_times(drift, now.drift, now.weight),
            shift = plus_times(shift, now.shift, now.weight);
            drift_before = plus_times(drift_before, before.drift, before.weight);
            drift_speed = v_fma(now.weight, now.drift_speed, drift_speed);
            shift_speed = v_fma(now.weight, now.shift_speed, shift_speed);
            divergence += dot(relative, away);
            curl += v_fnma(relative.im, away.re, relative.re * away.im);
        }
    const vf share = one / weight;
    drift = c_scale(drift, share);
    shift = c_scale(shift, share);
    drift_before = c_scale(drift_before, one / weight_before);
    const vf speed = length(drift), slow = v_splat(0.1f);

    cue[CUE_CROWDING] = weight * v_splat(1.0f / 9);
    cue[CUE_DRIFT_DISCORD] = one - speed / v_fma(drift_speed, share, v_splat(0.05f));
    cue[CUE_SHIFT_DISCORD] = one - length(shift) / v_fma(shift_speed, share, v_splat(0.2f));
    cue[CUE_BODY_ACCELERATION] = squash_at(length(c_sub(drift, drift_before)), 0.5f);
    cue[CUE_BODY_HEADING_KEPT] = dot(drift, drift_before) / ((speed + slow) * (length(drift_before) + slow));
    cue[CUE_DIVERGENCE] = squash_at(v_abs(divergence * share), 0.3f);
    cue[CUE_CURL] = squash_at(v_abs(curl * share), 0.3f);
}

/* The cues of the tile alone, from its measures `m`. Also moves its habit towards its heading. */
STAGE void cues_of_tile(fc_regions *r, int cell, const vf *restrict m, float keep_habit, vf *restrict cue) {
    const struct motion now = motion_at(r->now + cell, r->cells),
                        before = motion_at(r->before + cell, r->cells);
    const vf one = v_splat(1), half = v_splat(0.5f), tiny = v_splat(CUES_TINY);
    const vf followed = m[FC_FOLLOWED], step = m[FC_AWAY_STEP] + half, least = m[FC_AWAY_LEAST];
    const cv ahead = c_scale(now.drift, per_speed(now.drift_speed, 0.1f));
    const cv course = c_scale(now.shift, per_speed(now.shift_speed, 1));
    const cv habit = {v_load(r->habit_x + cell), v_load(r->habit_y + cell)};
    cue[CUE_WEIGHT] = one;

    cue[CUE_RELATIVE_CHANGE] = squash(now.change, m[FC_TEXTURE] + tiny);
    cue[CUE_RATIO_LOW] = m[FC_RATIO_LOW], cue[CUE_RATIO_HIGH] = m[FC_RATIO_HIGH],
    cue[CUE_ELLIPSE] = m[FC_ELLIPSE];
    cue[CUE_EXPLAINED] = m[FC_EXPLAINED];
    cue[CUE_STREAK] = length((cv){m[FC_STREAK_X], m[FC_STREAK_Y]});
    cue[CUE_FOLLOWED] = followed, cue[CUE_COHERENCE] = m[FC_COHERENCE],
    cue[CUE_PERSISTENCE] = m[FC_PERSISTENCE];
    cue[CUE_UNREST] = followed * (one - m[FC_COHERENCE]);

    cue[CUE_SHIFT] = squash_at(now.shift_speed, 3),
    cue[CUE_SHIFT_VERTICAL] = squash_at(v_abs(now.shift.im), 3);
    cue[CUE_DRIFT] = squash_at(now.drift_speed, 1),
    cue[CUE_DRIFT_VERTICAL] = squash_at(v_abs(now.drift.im), 1);
    cue[CUE_SHIFT_AGREES] = dot(ahead, now.shift) * per_speed(now.shift_speed, 0.3f);
    cue[CUE_HEADING_X] = ahead.re;
    cue[CUE_HEADING_Y] = ahead.im;
    cue[CUE_COURSE_X] = course.re;
    cue[CUE_COURSE_Y] = course.im;
    cue[CUE_AXIS_COS] = ahead.re * ahead.re - ahead.im * ahead.im,
    cue[CUE_AXIS_SIN] = (ahead.re + ahead.re) * ahead.im;

    cue[CUE_ACCELERATION] = followed * squash_at(length(c_sub(now.drift, before.drift)), 1);
    cue[CUE_HEADING_KEPT] = dot(ahead, before.drift) * per_speed(before.drift_speed, 0.1f);
    cue[CUE_HABIT_KEPT] = dot(ahead, habit);
    cue[CUE_BURST] = followed * v_abs(now.change - before.change) / (now.change + before.change + tiny);

    cue[CUE_AWAY_NEAR] = squash(m[FC_AWAY_NEAR], step);
    cue[CUE_AWAY_FAR] = squash(m[FC_AWAY_FAR], step);
    cue[CUE_AWAY_LEAST] = squash(least, step),
    cue[CUE_NOVELTY] = squash(least, m[FC_TEXTURE] + v_splat(1e-3f));
    cue[CUE_NO_RETURN_NEAR] = least / (m[FC_AWAY_NEAR] + half);
    cue[CUE_NO_RETURN_FAR] = least / (m[FC_AWAY_FAR] + half);

    const cv new_habit = plus_times(habit, ahead, v_splat(1 - keep_habit) * now.weight);
    v_store(r->habit_x + cell, new_habit.re), v_store(r->habit_y + cell, new_habit.im);
}

STAGE void cues_take_motion(fc_regions *r, const float *measures, float pace) {
    const ptrdiff_t cells = r->cells;
    float *const now = r->before;
    r->before = r->now;
    r->now = now;
    memset(now, 0, MOTION_PLANES * cells * sizeof(float));
    for (int l = 0; l < FC_LEVELS; l++) {
        const struct region_level level = r->levels[l];
        for (int y = 0; y < level.rows; y++)
            for (int x = 0; x < level.columns; x++, measures += FC_MEASURES) {
                const float *m = measures, power = m[FC_CHANGE] * m[FC_CHANGE];
                if (power == 0) continue;
                float *cell = now + level.first + y * level.pitch + x;
                const float dx = m[FC_DRIFT_X] * pace, dy = m[FC_DRIFT_Y] * pace;
                const float sx = m[FC_SHIFT_X] * pace, sy = m[FC_SHIFT_Y] * pace;
                cell[MOTION_WEIGHT * cells] = power / (power + HALF_WEIGHT_CHANGE * HALF_WEIGHT_CHANGE);
                cell[MOTION_CHANGE * cells] = m[FC_CHANGE];
                cell[MOTION_DRIFT_X * cells] = dx;
                cell[MOTION_DRIFT_Y * cells] = dy;
                cell[MOTION_SHIFT_X * cells] = sx;
                cell[MOTION_SHIFT_Y * cells] = sy;
                cell[MOTION_DRIFT_SPEED * cells] = sqrtf(dx * dx + dy * dy);
                cell[MOTION_SHIFT_SPEED * cells] = sqrtf(sx * sx + sy * sy);
            }
    }
}

STAGE void cues_forget(fc_regions *r, const float keep[WINDOWS], float keep_habit) {
    float *const planes[] = {r->weight,  r->unrest, r->fade[WINDOW_LONG], r->fade[WINDOW_SHORT],
                             r->habit_x, r->habit_y};
    const float shares[] = {keep[WINDOW_LONG],  keep[WINDOW_LONG], keep[WINDOW_LONG],
                            keep[WINDOW_SHORT], keep_habit,        keep_habit};
    for (int cell = 0, end = r->cells; cell < end; cell += LANES) {
        const vmask forgotten = v_less(v_load(planes[0] + cell), v_splat(FORGOTTEN));
        UNROLLED for (int i = 0; i < 6; i++) v_store(
            planes[i] + cell, v_select(forgotten, v_splat(0), v_load(planes[i] + cell) * v_splat(shares[i])));
    }
}

STAGE void cues_take_measures(const int *tiles, const float *measures, vf m[restrict FC_MEASURES]) {
    static const float still[FC_MEASURES];
    const float *rows[LANES];
    for (int i = 0; i < LANES; i++) rows[i] = tiles[i] < 0 ? still : measures + tiles[i] * FC_MEASURES;
    UNROLLED for (int k = 0; k < FC_MEASURES; k += LANES) {
        const int start = k + LANES <= FC_MEASURES ? k : FC_MEASURES - LANES;
        vf block[LANES];
        UNROLLED for (int i = 0; i < LANES; i++) block[i] = v_load(rows[i] + start);
        v_transpose(block);
        UNROLLED for (int i = 0; i < LANES; i++) m[start + i] = block[i];
    }
}

/* They arrive from memory while the cues are worked out. */
INLINE void cues_fetch_means(const fc_regions *r, int cell) {
    for (int i = cell; i < cell + LANES; i++)
        if (r->now[MOTION_WEIGHT * r->cells + i] != 0)
            for (size_t line = 0; line < sizeof *r->means; line += 64)
                __builtin_prefetch((char *)r->means[i] + line, 1);
}

/* Adds the cues to the means of the tiles that move. It leaves `cue` transposed. */
STAGE void cues_remember(fc_regions *r, int cell, const float keep[WINDOWS], vf cue[restrict CUES]) {
    const float *weights = r->now + MOTION_WEIGHT * r->cells + cell;
    const vf long_gain = v_load(weights) * v_splat(1 - keep[WINDOW_LONG]);
    v_store(r->weight + cell, v_load(r->weight + cell) + long_gain);
    v_store(r->unrest + cell, v_fma(long_gain, cue[CUE_UNREST], v_load(r->unrest + cell)));
    for (int c = 0; c < CUES; c += LANES) v_transpose(&cue[c]);
    for (int i = 0; i < LANES; i++) {
        if (weights[i] == 0) continue;
        UNROLLED for (int w = 0; w < WINDOWS; w++) {
            const vf gain = v_splat(weights[i] * (1 - keep[w])), fade = v_splat(r->fade[w][cell + i]);
            float *means = r->means[cell + i][w];
            UNROLLED for (int c = 0; c < CUES; c += LANES)
                v_store(means + c, v_fma(gain, cue[c + i], fade * v_load(means + c)));
            r->fade[w][cell + i] = 1;
        }
    }
}

static void cues_push(fc_regions *r, const float *measures, float step_s) {
    const float keep[WINDOWS] = {expf(-step_s / LONG_S), expf(-step_s / SHORT_S)};
    const float keep_habit = expf(-step_s / HABIT_S);
    cues_take_motion(r, measures, 0.1f / step_s);
    cues_forget(r, keep, keep_habit);
    for (int l = 0; l < FC_LEVELS; l++)
        for (int cell = r->levels[l].first; cell < r->levels[l].end; cell += LANES) {
            if (v_sum(v_load(r->now + MOTION_WEIGHT * r->cells + cell)) == 0) continue;
            cues_fetch_means(r, cell);
            vf m[FC_MEASURES], cue[CUES];
            for (int c = CUE_AXIS_SIN + 1; c < CUES; c++) cue[c] = v_splat(0);
            cues_take_measures(r->tile_at + cell, measures, m);
            cues_of_tile(r, cell, m, keep_habit, cue);
            cues_of_body(r, cell, r->levels[l].pitch, cue);
            cues_remember(r, cell, keep, cue);
        }
}
