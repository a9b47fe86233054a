/* The cues of each moving tile, and their running means. */
#include <string.h>

#include "regions_state.h"

#define LONG_S 1.2f  /* time constants */
#define SHORT_S 0.4f
#define HABIT_S 0.5f
#define HALF_WEIGHT_CHANGE 3.0f /* gray levels; beyond a few times this, contrast no longer matters */
#define FORGOTTEN 1e-3f

/* Maps 0..infinity to 0..1, reaching a half at `half`, so that no single frame can dominate a mean. */
static float squash(float value, float half) { return value / (value + half); }
static float dot(vec2 a, vec2 b) { return a.x * b.x + a.y * b.y; }
static vec2 minus(vec2 a, vec2 b) { return (vec2){a.x - b.x, a.y - b.y}; }
static vec2 times(vec2 a, float s) { return (vec2){a.x * s, a.y * s}; }
static vec2 plus_times(vec2 a, vec2 b, float s) { return (vec2){a.x + b.x * s, a.y + b.y * s}; }
/* A unit vector, shrinking to nothing for a motion much slower than `slow`. */
static vec2 heading(vec2 a, float slow) { return times(a, 1 / (length(a) + slow)); }

/* Weighted means over a tile and its eight neighbours, which stand in for a body. */
struct body {
    float weight, drift_speed, shift_speed, divergence, curl;
    vec2 drift, shift, drift_before;
};

static struct body body_at(const fc_regions *r, const struct region_level *level, int x, int y) {
    const int tile = level->first + y * level->columns + x;
    struct body b = {.weight = 1e-6f};
    float weight_before = 1e-6f;
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++) {
            if (!inside(level, x + i, y + j)) continue;
            const struct tile_motion *now = &r->now[tile + j * level->columns + i];
            const struct tile_motion *before = &r->before[tile + j * level->columns + i];
            const vec2 relative = times(minus(now->drift, r->now[tile].drift), now->weight);
            b.weight += now->weight, weight_before += before->weight;
            b.drift = plus_times(b.drift, now->drift, now->weight);
            b.shift = plus_times(b.shift, now->shift, now->weight);
            b.drift_before = plus_times(b.drift_before, before->drift, before->weight);
            b.drift_speed += now->weight * length(now->drift), b.shift_speed += now->weight * length(now->shift);
            b.divergence += relative.x * i + relative.y * j, b.curl += relative.x * j - relative.y * i;
        }
    const float share = 1 / b.weight;
    b.drift = times(b.drift, share), b.shift = times(b.shift, share);
    b.drift_before = times(b.drift_before, 1 / weight_before);
    b.drift_speed *= share, b.shift_speed *= share, b.divergence *= share, b.curl *= share;
    return b;
}

static void cues_of(const float *m, const struct tile_motion *now, const struct tile_motion *before,
                    const struct body *body, float *cue) {
    const float followed = m[FC_FOLLOWED], step = m[FC_AWAY_STEP] + 0.5f, least = m[FC_AWAY_LEAST];
    const vec2 ahead = heading(now->drift, 0.1f), course = heading(now->shift, 1);
    cue[CUE_WEIGHT] = 1;

    cue[CUE_RELATIVE_CHANGE] = squash(now->change, m[FC_TEXTURE]);
    cue[CUE_RATIO_LOW] = m[FC_RATIO_LOW], cue[CUE_RATIO_HIGH] = m[FC_RATIO_HIGH], cue[CUE_ELLIPSE] = m[FC_ELLIPSE];
    cue[CUE_EXPLAINED] = m[FC_EXPLAINED], cue[CUE_STREAK] = length((vec2){m[FC_STREAK_X], m[FC_STREAK_Y]});
    cue[CUE_FOLLOWED] = followed, cue[CUE_COHERENCE] = m[FC_COHERENCE], cue[CUE_PERSISTENCE] = m[FC_PERSISTENCE];
    cue[CUE_UNREST] = followed * (1 - m[FC_COHERENCE]);

    cue[CUE_SHIFT] = squash(length(now->shift), 3), cue[CUE_SHIFT_VERTICAL] = squash(fabsf(now->shift.y), 3);
    cue[CUE_DRIFT] = squash(length(now->drift), 1), cue[CUE_DRIFT_VERTICAL] = squash(fabsf(now->drift.y), 1);
    cue[CUE_SHIFT_AGREES] = dot(ahead, heading(now->shift, 0.3f));
    cue[CUE_HEADING_X] = ahead.x, cue[CUE_HEADING_Y] = ahead.y;
    cue[CUE_COURSE_X] = course.x, cue[CUE_COURSE_Y] = course.y;
    cue[CUE_AXIS_COS] = ahead.x * ahead.x - ahead.y * ahead.y, cue[CUE_AXIS_SIN] = 2 * ahead.x * ahead.y;

    cue[CUE_ACCELERATION] = followed * squash(length(minus(now->drift, before->drift)), 1);
    cue[CUE_HEADING_KEPT] = dot(ahead, heading(before->drift, 0.1f));
    cue[CUE_HABIT_KEPT] = dot(ahead, now->habit);
    cue[CUE_BURST] = followed * fabsf(now->change - before->change) / (now->change + before->change);

    cue[CUE_CROWDING] = body->weight / 9;
    cue[CUE_DRIFT_DISCORD] = 1 - length(body->drift) / (body->drift_speed + 0.05f);
    cue[CUE_SHIFT_DISCORD] = 1 - length(body->shift) / (body->shift_speed + 0.2f);
    cue[CUE_BODY_ACCELERATION] = squash(length(minus(body->drift, body->drift_before)), 0.5f);
    cue[CUE_BODY_HEADING_KEPT] = dot(heading(body->drift, 0.1f), heading(body->drift_before, 0.1f));
    cue[CUE_DIVERGENCE] = squash(fabsf(body->divergence), 0.3f), cue[CUE_CURL] = squash(fabsf(body->curl), 0.3f);

    cue[CUE_AWAY_NEAR] = squash(m[FC_AWAY_NEAR], step), cue[CUE_AWAY_FAR] = squash(m[FC_AWAY_FAR], step);
    cue[CUE_AWAY_LEAST] = squash(least, step), cue[CUE_NOVELTY] = squash(least, m[FC_TEXTURE] + 1e-3f);
    cue[CUE_NO_RETURN_NEAR] = least / (m[FC_AWAY_NEAR] + 0.5f);
    cue[CUE_NO_RETURN_FAR] = least / (m[FC_AWAY_FAR] + 0.5f);
}

void fc_regions_push(fc_regions *r, const float *measures, float step_s) {
    const float keep[WINDOWS] = {expf(-step_s / LONG_S), expf(-step_s / SHORT_S)};
    const float keep_habit = expf(-step_s / HABIT_S), pace = 0.1f / step_s;
    struct tile_motion *const recycled = r->before;
    r->before = r->now, r->now = recycled;

    for (int tile = 0; tile < r->count; tile++) {
        const float *m = measures + tile * FC_MEASURES, power = m[FC_CHANGE] * m[FC_CHANGE];
        const int live = r->means[tile][WINDOW_LONG][CUE_WEIGHT] >= FORGOTTEN;
        r->now[tile] = (struct tile_motion){
            .weight = squash(power, HALF_WEIGHT_CHANGE * HALF_WEIGHT_CHANGE),
            .change = m[FC_CHANGE],
            .drift = {m[FC_DRIFT_X] * pace, m[FC_DRIFT_Y] * pace},
            .shift = {m[FC_SHIFT_X] * pace, m[FC_SHIFT_Y] * pace},
            .habit = times(r->before[tile].habit, live ? keep_habit : 0),
        };
        if (live) {
            for (int w = 0; w < WINDOWS; w++)
                for (int c = 0; c < CUES; c++) r->means[tile][w][c] *= keep[w];
        } else if (r->means[tile][WINDOW_LONG][CUE_WEIGHT] > 0) {
            memset(r->means[tile], 0, sizeof r->means[tile]);
        }
    }

    for (int l = 0, tile = 0; l < FC_LEVELS; l++)
        for (int y = 0; y < r->levels[l].rows; y++)
            for (int x = 0; x < r->levels[l].columns; x++, tile++) {
                struct tile_motion *now = &r->now[tile];
                if (now->weight == 0) continue;
                const struct body body = body_at(r, &r->levels[l], x, y);
                float cue[CUES] = {0};
                cues_of(measures + tile * FC_MEASURES, now, &r->before[tile], &body, cue);
                now->habit = plus_times(now->habit, heading(now->drift, 0.1f), (1 - keep_habit) * now->weight);
                for (int w = 0; w < WINDOWS; w++) {
                    const float gain = now->weight * (1 - keep[w]);
                    for (int c = 0; c < CUES; c++) r->means[tile][w][c] += gain * cue[c];
                }
            }
}
