#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dispatch.h"
#include "steady_state.h"

#define GRID_ROWS 6
#define GRID_COLUMNS 8
#define GRID_MARGIN 0.08f
#define MIN_POINTS 11
#define MIN_AGREEMENT 0.4f
#define AGREES_WITHIN 0.3f /* pixels, at half size */
#define TRIES 40
#define MAX_DISTORTION \
    0.25f /* of turn and zoom together: beyond it, no camera moved but the picture changed */

struct match {
    point from, to;
};

fc_steady *fc_steady_new(const fc_backend *backend, int width, int height) {
    /* Room for every level at the size of the first. */
    const size_t area = (size_t)(width / 2 + 2 * STEADY_BORDER) * (height / 2 + 2 * STEADY_BORDER);
    fc_steady *s = calloc(1, sizeof *s + 2 * STEADY_LEVELS * area);
    if (!s) return NULL;
    s->kernels = backend->steady;
    s->width = width;
    s->height = height;
    for (int l = 0; l < STEADY_LEVELS; l++) {
        width /= 2;
        height /= 2;
        if (width < STEADY_PATCH + 2 || height < STEADY_PATCH + 2) break;
        const ptrdiff_t stride = width + 2 * STEADY_BORDER;
        uint8_t *first = s->pixels + 2 * l * area + STEADY_BORDER * (stride + 1);
        s->levels[s->level_count++] = (struct steady_level){width, height, stride, first, first + area};
    }
    return s;
}

void fc_steady_free(fc_steady *s) { free(s); }

static void repeat_edges(const struct steady_level *level) {
    const ptrdiff_t stride = level->stride;
    for (uint8_t *row = level->now; row < level->now + level->height * stride; row += stride) {
        memset(row - STEADY_BORDER, row[0], STEADY_BORDER);
        memset(row + level->width, row[level->width - 1], STEADY_BORDER);
    }
    uint8_t *top = level->now - STEADY_BORDER, *bottom = top + (level->height - 1) * stride;
    for (int y = 1; y <= STEADY_BORDER; y++)
        memcpy(top - y * stride, top, stride), memcpy(bottom + y * stride, bottom, stride);
}

/* The corner of the patch around a share of one side, moved if need be to keep a pixel to spare. */
static int corner(int index, int count, int side) {
    const float share = GRID_MARGIN + (1 - 2 * GRID_MARGIN) * index / (count - 1);
    const int start = (int)(share * side + 1) - STEADY_PATCH / 2, last = side - STEADY_PATCH - 1;
    return start < 1 ? 1 : start > last ? last : start;
}

static int follow_grid(const fc_steady *s, struct match *matches) {
    int count = 0;
    for (int i = 0; i < GRID_ROWS * GRID_COLUMNS; i++) {
        point shift = 0;
        for (int l = s->level_count - 1; l >= 0; l--) {
            const struct steady_level *level = &s->levels[l];
            const int x = corner(i % GRID_COLUMNS, GRID_COLUMNS, level->width);
            const int y = corner(i / GRID_COLUMNS, GRID_ROWS, level->height);
            shift *= 2;
            const bool found = s->kernels->follow(level, x, y, &shift);
            const point centre = CMPLXF(x + (STEADY_PATCH - 1) / 2.0f, y + (STEADY_PATCH - 1) / 2.0f);
            if (found && l == 0) matches[count++] = (struct match){centre, centre + shift};
        }
    }
    return count;
}

/* Least squares. The 1 keeps it finite when all the matches start at one place. */
static struct movement fit(const struct match *matches, int count) {
    point from = 0, to = 0, together = 1;
    float spread = 1;
    for (int i = 0; i < count; i++) {
        from += matches[i].from / count;
        to += matches[i].to / count;
    }
    for (int i = 0; i < count; i++) {
        together += (matches[i].to - to) * conjf(matches[i].from - from);
        spread += squared(matches[i].from - from);
    }
    return (struct movement){together / spread, to - together / spread * from};
}

static int select_agreeing(struct movement m, const struct match *matches, int count,
                           struct match *agreeing) {
    int agreed = 0;
    for (int i = 0; i < count; i++) {
        agreeing[agreed] = matches[i];
        agreed +=
            squared(m.factor * matches[i].from + m.shift - matches[i].to) <= AGREES_WITHIN * AGREES_WITHIN;
    }
    return agreed;
}

/* RANSAC, with the same draws every time. */
static bool find_consensus(const struct match *matches, int count, struct movement *best) {
    struct match agreeing[GRID_ROWS * GRID_COLUMNS];
    uint32_t random = 1;
    int most = 0;
    for (int attempt = 0; attempt < TRIES && most < count; attempt++) {
        random = random * 1664525 + 1013904223;
        const int first = (random >> 20) % count,
                  second = (first + 1 + (random >> 8 & 0xfff) % (count - 1)) % count;
        const struct movement guess = fit((struct match[]){matches[first], matches[second]}, 2);
        const int agreed = select_agreeing(guess, matches, count, agreeing);
        if (agreed > most) {
            most = agreed;
            *best = guess;
        }
    }
    if (most < MIN_POINTS || most < MIN_AGREEMENT * count) return false;
    *best = fit(agreeing, select_agreeing(*best, matches, count, agreeing));
    return squared(best->factor - 1) < MAX_DISTORTION * MAX_DISTORTION;
}

bool fc_steady_align(fc_steady *s, const uint8_t *before, ptrdiff_t before_stride, const uint8_t *now,
                     ptrdiff_t now_stride, uint8_t *out) {
    for (int l = 0; l < s->level_count; l++) {
        const struct steady_level *level = &s->levels[l], *fine = &s->levels[l ? l - 1 : 0];
        s->kernels->halve(l ? fine->before : before, l ? fine->stride : before_stride, level->before,
                          level->stride, level->width, level->height);
        s->kernels->halve(l ? fine->now : now, l ? fine->stride : now_stride, level->now, level->stride,
                          level->width, level->height);
        repeat_edges(level);
    }
    struct match matches[GRID_ROWS * GRID_COLUMNS];
    struct movement half = {1, 0};
    const int count = follow_grid(s, matches);
    if (count < MIN_POINTS || !find_consensus(matches, count, &half)) return false;

    /* Pixel z of the half-size picture lies at 2 z + (1 + i) / 2. */
    const point shift = 2 * half.shift + (1 - half.factor) * CMPLXF(0.5f, 0.5f);
    const point inverse = conjf(half.factor) / squared(half.factor);
    for (int y = 0; y < s->height; y++) memcpy(out + y * s->width, now + y * now_stride, s->width);
    s->kernels->redraw(s, before, before_stride, (struct movement){inverse, -shift * inverse}, out);
    return true;
}
