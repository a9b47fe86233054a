/* Finds the regions with the most unsteady motion, and pools their tiles' cues into features. */
#include "cues_kernel.h"
#include "regions_state.h"

#define LEAST_UNREST 0.015f
#define CORE 1 /* radii, in tiles */
#define SURROUNDINGS 3
#define APART 2
#define MOST_TRIES 24 /* per level, counting regions that are not allowed */

static const int REGIONS_AT_LEVEL[FC_LEVELS] = {6, 4, 2};
_Static_assert(FC_REGION_FEATURES == 132, "stored models take this many");

/* The offsets from a tile that stay inside its level, bounds included. */
struct reach {
    int left, right, up, down;
};

INLINE int at_most(int a, int b) { return a < b ? a : b; }
INLINE float norm(float x, float y) { return sqrtf(x * x + y * y); }

INLINE struct reach reach_of(const struct region_level *level, int cell, int radius) {
    const int x = (cell - level->first) % level->pitch, y = (cell - level->first) / level->pitch;
    return (struct reach){-at_most(x, radius), at_most(level->columns - 1 - x, radius), -at_most(y, radius),
                          at_most(level->rows - 1 - y, radius)};
}

/* The mean of each cue over a neighbourhood, weighted by motion and by nearness to the centre. */
STAGE void regions_pool(const fc_regions *r, const struct region_level *level, int centre, int radius,
                        int window, float *restrict out) {
    const struct reach reach = reach_of(level, centre, radius);
    const float slope = 1 / (radius + 1.5f);
    float area = 0, heading = 0, course = 0, axis = 0, dwell = 0, sum[CUES];
    vf sums[CUES / LANES] = {0};
    for (int j = reach.up; j <= reach.down; j++)
        for (int i = reach.left; i <= reach.right; i++) {
            const int cell = centre + j * level->pitch + i;
            const float near = (1 - abs(i) * slope) * (1 - abs(j) * slope), fade = r->fade[window][cell];
            area += near;
            if (fade == 0) continue;
            const float *cue = r->means[cell][window], share = near * fade;
            UNROLLED for (int c = 0; c < CUES / LANES; c++) sums[c] =
                v_fma(v_load(cue + c * LANES), v_splat(share), sums[c]);
            heading += share * norm(cue[CUE_HEADING_X], cue[CUE_HEADING_Y]);
            course += share * norm(cue[CUE_COURSE_X], cue[CUE_COURSE_Y]);
            axis += share * norm(cue[CUE_AXIS_COS], cue[CUE_AXIS_SIN]);
            dwell += share * fade * cue[CUE_WEIGHT] * cue[CUE_WEIGHT];
        }
    UNROLLED for (int c = 0; c < CUES / LANES; c++) v_store(sum + c * LANES, sums[c]);
    const float share = 1 / (sum[CUE_WEIGHT] + 0.01f * area);
    for (int c = 0; c < CUE_HEADING_X; c++) out[c] = sum[c] * share;
    out[CUE_WEIGHT] = sqrtf(sum[CUE_WEIGHT] / area);
    /* Summed tile by tile, direction shows whether each part keeps its way; summed as a whole, whether all
     * go the same way. People passing each other do the first and not the second. Fighters do neither. */
    out[FC_HEADING_EACH] = heading * share;
    out[FC_HEADING_ALL] = norm(sum[CUE_HEADING_X], sum[CUE_HEADING_Y]) * share;
    out[FC_COURSE_EACH] = course * share;
    out[FC_COURSE_ALL] = norm(sum[CUE_COURSE_X], sum[CUE_COURSE_Y]) * share;
    out[FC_AXIS_EACH] = axis * share;
    out[FC_AXIS_ALL] = norm(sum[CUE_AXIS_COS], sum[CUE_AXIS_SIN]) * share;
    out[FC_DWELL] = dwell * share;
}

/* The spread of recent motion around a tile gives four features, and the region's box. */
STAGE void regions_shape(const fc_regions *r, int l, int centre, float *restrict out, float *restrict box) {
    const struct region_level *level = &r->levels[l];
    const struct reach reach = reach_of(level, centre, SURROUNDINGS);
    float sum = 1e-6f, mx = 0, my = 0, xx = 0, yy = 0, xy = 0;
    for (int j = reach.up; j <= reach.down; j++)
        for (int i = reach.left; i <= reach.right; i++) {
            const int cell = centre + j * level->pitch + i;
            const float w = r->fade[WINDOW_SHORT][cell] * r->means[cell][WINDOW_SHORT][CUE_WEIGHT];
            sum += w;
            mx += w * i;
            my += w * j;
            xx += w * i * i;
            yy += w * j * j;
            xy += w * i * j;
        }
    mx /= sum;
    my /= sum;
    out[FC_SPREAD_X] = sqrtf(fmaxf(0, xx / sum - mx * mx));
    out[FC_SPREAD_Y] = sqrtf(fmaxf(0, yy / sum - my * my));
    out[FC_SLANT] = fabsf(xy / sum - mx * my);
    out[FC_OFF_CENTRE] = norm(mx, my);

    const int x = (centre - level->first) % level->pitch + 1, y = (centre - level->first) / level->pitch + 1;
    const float step_x = (float)(FC_TILE_STEP << l) / r->width,
                step_y = (float)(FC_TILE_STEP << l) / r->height;
    const float half_x = 1.6f * out[FC_SPREAD_X] + 0.5f, half_y = 1.6f * out[FC_SPREAD_Y] + 0.5f;
    box[FC_LEVEL] = l;
    box[FC_CENTRE_X] = x * step_x;
    box[FC_CENTRE_Y] = y * step_y;
    box[FC_LEFT] = fmaxf(0, (x + mx - half_x) * step_x);
    box[FC_RIGHT] = fminf(1, (x + mx + half_x) * step_x);
    box[FC_TOP] = fmaxf(0, (y + my - half_y) * step_y);
    box[FC_BOTTOM] = fminf(1, (y + my + half_y) * step_y);
}

INLINE vf regions_smooth_row(const float *p) {
    return v_fma(v_load(p - 1) + v_load(p + 1), v_splat(0.7f), v_load(p));
}

STAGE void regions_smooth(fc_regions *r, struct region_level level) {
    const float *unrest = r->unrest;
    float *smooth = r->smooth;
    for (int cell = level.first; cell < level.end; cell += LANES) {
        const vf beside =
            regions_smooth_row(unrest + cell - level.pitch) + regions_smooth_row(unrest + cell + level.pitch);
        v_store(smooth + cell,
                v_fma(beside, v_splat(0.7f), regions_smooth_row(unrest + cell)) * v_splat(1 / (2.4f * 2.4f)));
    }
    for (int y = 0; y < level.rows; y++) smooth[level.first + y * level.pitch + level.columns] = 0;
    for (int cell = level.first + level.rows * level.pitch; cell < level.end; cell++) smooth[cell] = 0;
}

/* The first cell with the most unrest, or -1 if none has enough. */
STAGE int regions_busiest(const float *smooth, int first, int end) {
    vf most = v_splat(LEAST_UNREST), place = v_splat(0), here = v_splat(first);
    for (int cell = first; cell < end; cell += LANES, here += v_splat(LANES)) {
        place = v_select(v_less(most, v_load(smooth + cell)), here, place);
        most = v_max(most, v_load(smooth + cell));
    }
    int best = -1;
    float highest = LEAST_UNREST;
    for (int i = 0; i < LANES; i++) {
        const int cell = (int)place[i] + i;
        if (most[i] > highest || (most[i] == highest && cell < best)) {
            highest = most[i];
            best = cell;
        }
    }
    return best;
}

static int regions_find(fc_regions *r, const uint8_t *allowed, float *features, float *boxes) {
    int found = 0;
    for (int l = 0; l < FC_LEVELS; l++) {
        const struct region_level *level = &r->levels[l];
        regions_smooth(r, *level);
        const int enough = found + REGIONS_AT_LEVEL[l];
        for (int tries = 0; tries < MOST_TRIES && found < enough; tries++) {
            const int best = regions_busiest(r->smooth, level->first, level->end);
            if (best < 0) break;
            const float unrest = r->smooth[best];
            const struct reach reach = reach_of(level, best, APART);
            for (int j = reach.up; j <= reach.down; j++)
                for (int i = reach.left; i <= reach.right; i++) r->smooth[best + j * level->pitch + i] = 0;
            if (allowed && !allowed[r->tile_at[best]]) continue;

            float *row = features + found * FC_REGION_FEATURES;
            regions_pool(r, level, best, CORE, WINDOW_LONG, row + FC_CORE_LONG);
            regions_pool(r, level, best, SURROUNDINGS, WINDOW_LONG, row + FC_SURROUNDINGS_LONG);
            regions_pool(r, level, best, CORE, WINDOW_SHORT, row + FC_CORE_SHORT);
            regions_shape(r, l, best, row, boxes + found++ * FC_REGION_COLUMNS);
            row[FC_REGION_LEVEL] = l;
            row[FC_UNREST] = sqrtf(unrest);
        }
    }
    return found;
}

static const struct fc_regions_kernels regions_kernels = {.push = cues_push, .find = regions_find};
