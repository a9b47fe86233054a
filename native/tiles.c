#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dispatch.h"
#include "tiles_state.h"

/* A tile moves if the variance of its difference exceeds all three of these. */
#define CHANGE_FLOOR 4.0f   /* gray levels squared */
#define NOISE_FACTOR 3.0f   /* times the lower quartile over all tiles, which is the sensor's noise */
#define TEXTURE_SHARE 0.02f /* of its own variance: codecs and exposure control stir edges this much */

#define TEXTURED 30.0f
#define NOISE_STEPS 128

/* Hann, scaled so that the power summed over the kept bins is a variance in gray levels.
 * The half undoes the pairing of two pictures in one transform. */
static void set_up_window(float window[FC_TILE][FC_TILE]) {
    double hann[FC_TILE];
    for (int i = 0; i < FC_TILE; i++) hann[i] = 0.5 - 0.5 * cos(2 * M_PI * (i + 0.5) / FC_TILE);
    for (int y = 0; y < FC_TILE; y++)
        for (int x = 0; x < FC_TILE; x++) window[y][x] = (float)(hann[y] * hann[x] * M_SQRT2 / 96 / 2);
}

static void set_up_bins(struct tile_bin *bins) {
    int low = 0, high = TILE_LOW_BINS;
    for (int y = 0; y <= TILE_REACH; y++)
        for (int x = y ? -TILE_REACH : 1; x <= TILE_REACH; x++) {
            const float r2 = (float)(x * x + y * y);
            if (r2 > TILE_RADIUS2) continue;
            bins[r2 <= TILE_LOW_RADIUS2 ? low++ : high++] = (struct tile_bin){
                .x = x,
                .y = y,
                .xx = x * x,
                .yy = y * y,
                .xy = x * y,
                .cos2 = (x * x - y * y) / r2,
                .sin2 = 2 * x * y / r2,
                .place = (x & 15) * 16 + y,
                .mirror = (-x & 15) * 16 + (-y & 15),
            };
        }
}

fc_tiles *fc_tiles_new(const fc_backend *backend, int width, int height) {
    if (width < 64 || height < 64 || width > 1024 || height > 1024 || width % 16 || height % 16) return NULL;
    fc_tiles *t = calloc(1, sizeof *t);
    if (!t) return NULL;
    t->kernels = backend->tiles;
    t->stride = width;
    set_up_window(t->window);
    set_up_bins(t->bins);
    for (int l = 0, origin = 0; l < FC_LEVELS; l++) {
        struct tile_level *level = &t->levels[l];
        level->width = width >> l;
        level->height = height >> l;
        level->columns = level->width / FC_TILE_STEP - 1;
        level->rows = level->height / FC_TILE_STEP - 1;
        level->first = t->count;
        level->first_block = t->blocks;
        level->origin = origin;
        t->blocks += (level->columns + 1) * (level->rows + 1);
        t->count += level->columns * level->rows;
        origin += l == 0 ? width * height : level->width;
    }
    const size_t count = t->count, pixels = (size_t)width * height * 3 / 2;
    t->pixels = calloc(2, pixels);
    t->offset = calloc(count, sizeof(int));
    t->sums = calloc(count + 1, sizeof *t->sums);
    t->change = calloc(count, sizeof(float));
    t->texture = calloc(count, sizeof(float));
    t->moving = calloc(2 * count, sizeof(int));
    t->followed = calloc(count, 1);
    t->trace = aligned_alloc(64, count * sizeof *t->trace);
    t->history = aligned_alloc(64, (size_t)FC_HISTORY * t->blocks * sizeof *t->history);
    t->block = calloc(count, sizeof(int));
    t->distances = calloc(t->blocks, sizeof *t->distances);
    t->listed = calloc(t->blocks, 1);
    t->wanted = calloc(t->blocks + 1, sizeof *t->wanted);
    if (!(t->pixels && t->offset && t->sums && t->change && t->texture && t->moving && t->followed &&
          t->trace && t->history && t->block && t->distances && t->listed && t->wanted)) {
        fc_tiles_free(t);
        return NULL;
    }
    t->spare = t->moving + count;
    t->before = t->pixels;
    t->now = t->pixels + pixels;
    memset(t->trace, 0, count * sizeof *t->trace);
    for (int l = 0, tile = 0; l < FC_LEVELS; l++) {
        const struct tile_level *level = &t->levels[l];
        for (int y = 0; y < level->rows; y++)
            for (int x = 0; x < level->columns; x++, tile++) {
                t->offset[tile] = level->origin + (y * width + x) * FC_TILE_STEP;
                t->block[tile] = level->first_block + y * (level->columns + 1) + x;
            }
    }
    return t;
}

void fc_tiles_free(fc_tiles *t) {
    if (!t) return;
    free(t->pixels), free(t->offset), free(t->sums), free(t->change), free(t->texture);
    free(t->moving), free(t->followed), free(t->trace);
    free(t->history), free(t->block), free(t->distances), free(t->listed), free(t->wanted), free(t);
}

void fc_tiles_reset(fc_tiles *t) {
    memset(t->followed, 0, t->count);
    t->remembered = 0;
}

/* The lower quartile of level 0's `change`, rounded down to a whole number. */
static float noise_variance(const fc_tiles *t) {
    int histogram[NOISE_STEPS] = {0};
    const int count = t->levels[1].first;
    for (int i = 0; i < count; i++)
        histogram[t->change[i] < NOISE_STEPS ? (int)t->change[i] : NOISE_STEPS - 1]++;
    int step = 0;
    for (int seen = histogram[0]; 4 * seen < count; seen += histogram[step]) step++;
    return (float)step;
}

fc_change fc_tiles_compare(fc_tiles *t, const uint8_t *before, ptrdiff_t before_stride, const uint8_t *now,
                           ptrdiff_t now_stride) {
    if (!before) {
        uint8_t *const spare = t->before;
        t->before = t->now;
        t->now = spare;
    } else {
        t->kernels->take(t, before, before_stride, t->before);
    }
    if (now) t->kernels->take(t, now, now_stride, t->now);
    const float likeness = t->kernels->survey(t);

    const float noise = NOISE_FACTOR * noise_variance(t);
    int textured = 0, textured_moving = 0, changed = 0;
    int count = 0; /* Which tiles move is too irregular for branches. */
    for (int l = 0; l < FC_LEVELS; l++) {
        const struct tile_level *level = &t->levels[l];
        /* Halving would quarter white noise, but a camera's noise is smoother than that. */
        const float least = fmaxf(CHANGE_FLOOR, noise / (1 << l));
        for (int i = level->first; i < level->first + level->columns * level->rows; i++) {
            const float change = t->change[i], texture = t->texture[i];
            const int stirred = (change > CHANGE_FLOOR) & (change > TEXTURE_SHARE * texture);
            const int is_textured = (l == 0) & (texture > TEXTURED + noise);
            changed += (l == 0) & stirred;
            textured += is_textured;
            textured_moving += is_textured & stirred;
            t->moving[count] = i;
            count += stirred & (change > least);
        }
    }
    float energy = 0;
    for (int i = 0; i < count; i++) energy += t->change[t->moving[i]];
    t->moving_count = count;
    return (fc_change){textured ? (float)textured_moving / textured : 0, (float)changed / t->levels[1].first,
                       energy, likeness};
}

/* Only followed tiles need the correlation, so they share vectors. */
static void put_followed_first(fc_tiles *t) {
    int followed = 0, others = 0;
    for (int i = 0; i < t->moving_count; i++) {
        const int tile = t->moving[i];
        t->moving[followed] = t->spare[others] = tile;
        followed += t->followed[tile];
        others += !t->followed[tile];
    }
    memcpy(t->moving + followed, t->spare, others * sizeof(int));
}

int fc_tiles_measure(fc_tiles *t, float *out) {
    memset(out, 0, sizeof(float) * FC_MEASURES * t->count);
    t->kernels->look_back(t, out);
    put_followed_first(t);
    t->kernels->measure(t, out);
    memset(t->followed, 0, t->count);
    for (int i = 0; i < t->moving_count; i++) t->followed[t->moving[i]] = 1;
    return t->moving_count;
}
