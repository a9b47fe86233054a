/* What steady.c shares with steady_kernel.h. */
#pragma once
#include <complex.h>

#include "steady.h"

enum {
    STEADY_LEVELS = 3, /* at most; the first is half the picture's size */
    STEADY_PATCH = 16,
    STEADY_BORDER = 8, /* repeated edge pixels around each level */
};

/* A place or a shift: x + i y, in pixels. */
typedef float complex point;

static inline float squared(point z) { return crealf(z) * crealf(z) + cimagf(z) * cimagf(z); }

/* Takes z to factor z + shift. */
struct movement {
    point factor, shift;
};

struct steady_level {
    int width, height;
    ptrdiff_t stride;
    uint8_t *before, *now;
};

struct fc_steady {
    const struct fc_steady_kernels *kernels;
    int width, height, level_count;
    struct steady_level levels[STEADY_LEVELS];
    uint8_t pixels[];
};

struct fc_steady_kernels {
    void (*halve)(const uint8_t *fine, ptrdiff_t fine_stride, uint8_t *coarse, ptrdiff_t coarse_stride,
                  int width, int height);
    /* Improves the `shift` of the patch whose corner is (x, y). False if it is too plain, or leaves the
     * picture. */
    bool (*follow)(const struct steady_level *level, int x, int y, point *shift);
    /* Overwrites each pixel of `out` that `to_source` takes to a place inside `source`. */
    void (*redraw)(const fc_steady *steady, const uint8_t *source, ptrdiff_t stride,
                   struct movement to_source, uint8_t *out);
};
