/* Finds the regions with the most unsteady motion, and pools their tiles' cues into features. */
#include <stdlib.h>
#include <string.h>

#include "regions_state.h"

#define LEAST_UNREST 0.015f
#define CORE 1          /* radii, in tiles */
#define SURROUNDINGS 3
#define APART 2
#define MOST_TRIES 24   /* per level, counting regions that are not allowed */

static const int REGIONS_AT_LEVEL[FC_LEVELS] = {6, 4, 2};
_Static_assert(FC_POOLED == CUE_HEADING_X + 7 && FC_REGION_FEATURES == 3 * FC_POOLED + 6, "see pool and shape");

fc_regions *fc_regions_new(int width, int height) {
    fc_regions *r = calloc(1, sizeof *r);
    if (!r) return NULL;
    r->width = width, r->height = height;
    for (int l = 0; l < FC_LEVELS; l++) {
        r->levels[l] = (struct region_level){(width >> l) / FC_TILE_STEP - 1, (height >> l) / FC_TILE_STEP - 1, r->count};
        r->count += r->levels[l].columns * r->levels[l].rows;
    }
    r->now = calloc(r->count, sizeof *r->now), r->before = calloc(r->count, sizeof *r->before);
    r->means = calloc(r->count, sizeof *r->means), r->unrest = calloc(r->count, sizeof(float));
    if (r->now && r->before && r->means && r->unrest) return r;
    fc_regions_free(r);
    return NULL;
}

void fc_regions_free(fc_regions *r) {
    if (r) free(r->now), free(r->before), free(r->means), free(r->unrest), free(r);
}

void fc_regions_reset(fc_regions *r) {
    memset(r->now, 0, r->count * sizeof *r->now);
    memset(r->means, 0, r->count * sizeof *r->means);
}

static const float *cues_at(const fc_regions *r, const struct region_level *level, int x, int y, int window) {
    return r->means[level->first + y * level->columns + x][window];
}

/* The mean of each cue over a neighbourhood, weighted by motion and by nearness to the centre. */
static void pool(const fc_regions *r, const struct region_level *level, int x, int y, int radius, int window,
                 float *out) {
    float sum[CUES] = {0}, area = 0, heading = 0, course = 0, axis = 0, dwell = 0;
    for (int j = -radius; j <= radius; j++)
        for (int i = -radius; i <= radius; i++) {
            if (!inside(level, x + i, y + j)) continue;
            const float near = (1 - abs(i) / (radius + 1.5f)) * (1 - abs(j) / (radius + 1.5f));
            const float *cue = cues_at(r, level, x + i, y + j, window);
            area += near;
            if (cue[CUE_WEIGHT] == 0) continue;
            for (int c = 0; c < CUES; c++) sum[c] += near * cue[c];
            heading += near * length((vec2){cue[CUE_HEADING_X], cue[CUE_HEADING_Y]});
            course += near * length((vec2){cue[CUE_COURSE_X], cue[CUE_COURSE_Y]});
            axis += near * length((vec2){cue[CUE_AXIS_COS], cue[CUE_AXIS_SIN]});
            dwell += near * cue[CUE_WEIGHT] * cue[CUE_WEIGHT];
        }
    const float share = 1 / (sum[CUE_WEIGHT] + 0.01f * area);
    for (int c = 0; c < CUE_HEADING_X; c++) out[c] = sum[c] * share;
    out[CUE_WEIGHT] = sqrtf(sum[CUE_WEIGHT] / area);
    /* Summed tile by tile, direction shows whether each part keeps its way; summed as a whole, whether all
     * go the same way. People passing each other do the first and not the second. Fighters do neither. */
    out += CUE_HEADING_X;
    out[0] = heading * share, out[1] = length((vec2){sum[CUE_HEADING_X], sum[CUE_HEADING_Y]}) * share;
    out[2] = course * share, out[3] = length((vec2){sum[CUE_COURSE_X], sum[CUE_COURSE_Y]}) * share;
    out[4] = axis * share, out[5] = length((vec2){sum[CUE_AXIS_COS], sum[CUE_AXIS_SIN]}) * share;
    out[6] = dwell * share;
}

/* The spread of recent motion around a tile gives four features, and the region's box. */
static void shape(const fc_regions *r, int l, int x, int y, float *out, float *place) {
    float sum = 1e-6f, mx = 0, my = 0, xx = 0, yy = 0, xy = 0;
    for (int j = -SURROUNDINGS; j <= SURROUNDINGS; j++)
        for (int i = -SURROUNDINGS; i <= SURROUNDINGS; i++) {
            if (!inside(&r->levels[l], x + i, y + j)) continue;
            const float w = cues_at(r, &r->levels[l], x + i, y + j, WINDOW_SHORT)[CUE_WEIGHT];
            sum += w, mx += w * i, my += w * j, xx += w * i * i, yy += w * j * j, xy += w * i * j;
        }
    mx /= sum, my /= sum;
    out[0] = sqrtf(fmaxf(0, xx / sum - mx * mx)), out[1] = sqrtf(fmaxf(0, yy / sum - my * my));
    out[2] = fabsf(xy / sum - mx * my), out[3] = length((vec2){mx, my});

    const float step_x = (float)(FC_TILE_STEP << l) / r->width, step_y = (float)(FC_TILE_STEP << l) / r->height;
    const float half_x = 1.6f * out[0] + 0.5f, half_y = 1.6f * out[1] + 0.5f;
    place[FC_LEVEL] = l, place[FC_CENTRE_X] = (x + 1) * step_x, place[FC_CENTRE_Y] = (y + 1) * step_y;
    place[FC_LEFT] = fmaxf(0, (x + 1 + mx - half_x) * step_x), place[FC_RIGHT] = fminf(1, (x + 1 + mx + half_x) * step_x);
    place[FC_TOP] = fmaxf(0, (y + 1 + my - half_y) * step_y), place[FC_BOTTOM] = fminf(1, (y + 1 + my + half_y) * step_y);
}

static void smooth_unrest(const fc_regions *r, const struct region_level *level, float *out) {
    memset(out, 0, sizeof(float) * level->columns * level->rows);
    for (int y = 0; y < level->rows; y++)
        for (int x = 0; x < level->columns; x++) {
            const float unrest = cues_at(r, level, x, y, WINDOW_LONG)[CUE_UNREST] / (2.4f * 2.4f);
            if (unrest == 0) continue;
            for (int j = -1; j <= 1; j++)
                for (int i = -1; i <= 1; i++)
                    if (inside(level, x + i, y + j))
                        out[(y + j) * level->columns + x + i] += unrest * (i ? 0.7f : 1) * (j ? 0.7f : 1);
        }
}

int fc_regions_find(fc_regions *r, const uint8_t *allowed, float *features, float *places) {
    int found = 0;
    for (int l = 0; l < FC_LEVELS; l++) {
        const struct region_level *level = &r->levels[l];
        smooth_unrest(r, level, r->unrest);
        const int enough = found + REGIONS_AT_LEVEL[l];
        for (int tries = 0; tries < MOST_TRIES && found < enough; tries++) {
            int best = -1;
            float most = LEAST_UNREST;
            for (int i = 0; i < level->columns * level->rows; i++)
                if (r->unrest[i] > most) most = r->unrest[i], best = i;
            if (best < 0) break;
            const int x = best % level->columns, y = best / level->columns;
            for (int j = -APART; j <= APART; j++)
                for (int i = -APART; i <= APART; i++)
                    if (inside(level, x + i, y + j)) r->unrest[best + j * level->columns + i] = 0;
            if (allowed && !allowed[level->first + best]) continue;

            float *row = features + found * FC_REGION_FEATURES, *tail = row + 3 * FC_POOLED;
            pool(r, level, x, y, CORE, WINDOW_LONG, row);
            pool(r, level, x, y, SURROUNDINGS, WINDOW_LONG, row + FC_POOLED);
            pool(r, level, x, y, CORE, WINDOW_SHORT, row + 2 * FC_POOLED);
            shape(r, l, x, y, tail + 1, places + found++ * FC_PLACE);
            tail[0] = l, tail[5] = sqrtf(most);
        }
    }
    return found;
}

void fc_regions_heat(const fc_regions *r, float *out) {
    for (int tile = 0; tile < r->levels[1].first; tile++)
        out[tile] = fminf(1, fmaxf(0, 2 * r->means[tile][WINDOW_SHORT][CUE_UNREST]));
}
