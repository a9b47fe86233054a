#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dispatch.h"
#include "regions_state.h"

static int whole_vectors(int cells) { return (cells + 7) / 8 * 8; }

fc_regions *fc_regions_new(const fc_backend *backend, int width, int height) {
    fc_regions *r = calloc(1, sizeof *r);
    if (!r) return NULL;
    r->kernels = backend->regions;
    r->width = width;
    r->height = height;
    for (int l = 0; l < FC_LEVELS; l++) {
        const int columns = (width >> l) / FC_TILE_STEP - 1, rows = (height >> l) / FC_TILE_STEP - 1;
        const int pitch = columns + 1, border = whole_vectors(pitch + 1), first = r->cells + border;
        r->levels[l] =
            (struct region_level){columns, rows, first, first + whole_vectors(rows * pitch), pitch};
        r->cells = r->levels[l].end + border;
    }
    const size_t cells = r->cells;
    r->tile_at = malloc(cells * sizeof(int));
    r->means = aligned_alloc(64, cells * sizeof *r->means);
    r->planes = aligned_alloc(32, REGION_PLANES * cells * sizeof(float));
    if (!(r->tile_at && r->means && r->planes)) {
        fc_regions_free(r);
        return NULL;
    }
    r->now = r->planes;
    r->before = r->now + MOTION_PLANES * cells;
    float **single[] = {&r->fade[0], &r->fade[1], &r->weight, &r->unrest,
                        &r->habit_x, &r->habit_y, &r->smooth};
    for (int i = 2 * MOTION_PLANES; i < REGION_PLANES; i++)
        *single[i - 2 * MOTION_PLANES] = r->planes + i * cells;

    for (size_t cell = 0; cell < cells; cell++) r->tile_at[cell] = -1;
    for (int l = 0, tile = 0; l < FC_LEVELS; l++)
        for (int y = 0; y < r->levels[l].rows; y++)
            for (int x = 0; x < r->levels[l].columns; x++)
                r->tile_at[r->levels[l].first + y * r->levels[l].pitch + x] = tile++;
    memset(r->means, 0, cells * sizeof *r->means);
    fc_regions_reset(r);
    return r;
}

void fc_regions_free(fc_regions *r) {
    if (r) free(r->tile_at), free(r->means), free(r->planes), free(r);
}

void fc_regions_reset(fc_regions *r) { memset(r->planes, 0, REGION_PLANES * r->cells * sizeof(float)); }

void fc_regions_push(fc_regions *r, const float *measures, float step_s) {
    r->kernels->push(r, measures, step_s);
}

int fc_regions_find(fc_regions *r, const uint8_t *allowed, float *features, float *boxes) {
    return r->kernels->find(r, allowed, features, boxes);
}

void fc_regions_heat(const fc_regions *r, float *out) {
    for (int cell = r->levels[0].first; cell < r->levels[0].end; cell++) {
        const float unrest = r->fade[WINDOW_SHORT][cell] * r->means[cell][WINDOW_SHORT][CUE_UNREST];
        if (r->tile_at[cell] >= 0) out[r->tile_at[cell]] = fminf(1, fmaxf(0, 2 * unrest));
    }
}
