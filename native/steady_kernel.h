/* Steadying's passes over pixels, compiled once for each back end. */
#include "halve.h"
#include "steady_state.h"

#define STEADY_MIN_GRADIENT 1.0f /* mean square, in the patch's weakest direction */
#define STEADY_ITERATIONS 6
#define STEADY_SETTLED 0.03f /* pixels */
#define STEADY_SPAN 8        /* pixels that are redrawn from one place in the source */
#define STEADY_MAX_WIDTH 1024
#define STEADY_MAX_SPANS (STEADY_MAX_WIDTH / STEADY_SPAN)

INLINE vf steady_mix(vf a, vf b, vf share) { return v_fma(b - a, share, a); }
INLINE vf steady_between(const uint8_t *p, vf share) {
    return steady_mix(v_load_u8(p), v_load_u8(p + 1), share);
}

struct steady_patch {
    vf pixels[STEADY_PATCH * STEADY_PATCH / LANES];
    vf slope_x[STEADY_PATCH * STEADY_PATCH / LANES], slope_y[STEADY_PATCH * STEADY_PATCH / LANES];
    float xx, xy, yy;
};

/* The pixels and their Scharr gradients, one strip of LANES columns after another. */
STAGE void steady_take_patch(const uint8_t *corner, ptrdiff_t stride, struct steady_patch *restrict patch) {
    const vf side = v_splat(3.0f / 32), middle = v_splat(10.0f / 32);
    vf xx = v_splat(0), xy = xx, yy = xx;
    for (int x = 0, i = 0; x < STEADY_PATCH; x += LANES, i += STEADY_PATCH) {
        vf rise[STEADY_PATCH + 2], smooth[STEADY_PATCH + 2];
        UNROLLED for (int y = 0; y < STEADY_PATCH + 2; y++) {
            const uint8_t *p = corner + (y - 1) * stride + x;
            const vf left = v_load_u8(p - 1), centre = v_load_u8(p), right = v_load_u8(p + 1);
            rise[y] = right - left;
            smooth[y] = v_fma(left + right, side, centre * middle);
            if (y >= 1 && y <= STEADY_PATCH) patch->pixels[i + y - 1] = centre;
            if (y < 2) continue;
            const vf gx = v_fma(rise[y - 2] + rise[y], side, rise[y - 1] * middle),
                     gy = smooth[y] - smooth[y - 2];
            patch->slope_x[i + y - 2] = gx;
            patch->slope_y[i + y - 2] = gy;
            xx = v_fma(gx, gx, xx);
            xy = v_fma(gx, gy, xy);
            yy = v_fma(gy, gy, yy);
        }
    }
    patch->xx = v_sum(xx);
    patch->xy = v_sum(xy);
    patch->yy = v_sum(yy);
}

/* The patch's mismatch with the picture at `corner` plus a fraction, along each gradient. */
STAGE point steady_mismatch(const struct steady_patch *patch, const uint8_t *corner, ptrdiff_t stride,
                            float right, float down) {
    vf along_x = v_splat(0), along_y = along_x;
    for (int x = 0, i = 0; x < STEADY_PATCH; x += LANES) {
        vf above = steady_between(corner + x, v_splat(right));
        for (int y = 1; y <= STEADY_PATCH; y += CHAINS, i += CHAINS) {
            vf rows[CHAINS], miss[CHAINS];
            EACH_CHAIN rows[c] = steady_between(corner + (y + c) * stride + x, v_splat(right));
            EACH_CHAIN miss[c] =
                patch->pixels[i + c] - steady_mix(c ? rows[c - 1] : above, rows[c], v_splat(down));
            EACH_CHAIN along_x = v_fma(miss[c], patch->slope_x[i + c], along_x),
                       along_y = v_fma(miss[c], patch->slope_y[i + c], along_y);
            above = rows[CHAINS - 1];
        }
    }
    return CMPLXF(v_sum(along_x), v_sum(along_y));
}

static bool steady_follow(const struct steady_level *level, int x, int y, point *shift) {
    struct steady_patch patch;
    steady_take_patch(level->before + y * level->stride + x, level->stride, &patch);
    const float xx = patch.xx, xy = patch.xy, yy = patch.yy;
    const float weakest = (xx + yy - sqrtf((xx - yy) * (xx - yy) + 4 * xy * xy)) / 2;
    if (weakest < STEADY_MIN_GRADIENT * STEADY_PATCH * STEADY_PATCH) return false;

    point last = 0;
    for (int i = 0; i < STEADY_ITERATIONS; i++) {
        const float to_x = x + crealf(*shift), to_y = y + cimagf(*shift), left = floorf(to_x),
                    top = floorf(to_y);
        if (!(left >= -STEADY_BORDER && left + STEADY_PATCH < level->width + STEADY_BORDER &&
              top >= -STEADY_BORDER && top + STEADY_PATCH < level->height + STEADY_BORDER))
            return false;
        const uint8_t *corner = level->now + (int)top * level->stride + (int)left;
        const point miss = steady_mismatch(&patch, corner, level->stride, to_x - left, to_y - top);
        const point step =
            CMPLXF(yy * crealf(miss) - xy * cimagf(miss), xx * cimagf(miss) - xy * crealf(miss)) /
            (xx * yy - xy * xy);
        *shift += step;
        if (squared(step) <= STEADY_SETTLED * STEADY_SETTLED) break;
        if (squared(step + last) <= STEADY_SETTLED * STEADY_SETTLED) {
            *shift -= step / 2; /* it swings between two places */
            break;
        }
        last = step;
    }
    return true;
}

STAGE void steady_redraw_edge(const fc_steady *s, const uint8_t *source, ptrdiff_t stride, point place,
                              point step, uint8_t *out) {
    for (int i = 0; i < STEADY_SPAN; i++, place += step) {
        const float x = crealf(place), y = cimagf(place);
        if (!(x >= 0 && y >= 0 && x < s->width - 1 && y < s->height - 1)) continue;
        const uint8_t *p = source + (int)y * stride + (int)x;
        const float right = x - (int)x, above = p[0] + right * (p[1] - p[0]);
        const float below = p[stride] + right * (p[stride + 1] - p[stride]);
        out[i] = (uint8_t)(above + (y - (int)y) * (below - above) + 0.5f);
    }
}

/* Bilinear. A camera turns and zooms little between frames, so a span's sources lie side by side, and
 * weights that stray just outside 0..1 make up the difference. */
STAGE void steady_redraw(const fc_steady *s, const uint8_t *restrict source, ptrdiff_t stride,
                         struct movement to_source, uint8_t *restrict out) {
    static const float from_middle[STEADY_SPAN] = {-3.5f, -2.5f, -1.5f, -0.5f, 0.5f, 1.5f, 2.5f, 3.5f};
    const int width = s->width, height = s->height, spans = width / STEADY_SPAN;
    const point step = to_source.factor;
    const vf stretch = v_splat(crealf(step) - 1), slant = v_splat(cimagf(step));
    for (int y = 0; y < height; y++) {
        const point row = step * CMPLXF(3.5f, y) + to_source.shift;
        /* Where each span starts, in a loop of its own that the compiler vectorises. */
        int offsets[STEADY_MAX_SPANS];
        float rights[STEADY_MAX_SPANS], downs[STEADY_MAX_SPANS];
        for (int n = 0; n < spans; n++) {
            const float x = (float)(n * STEADY_SPAN);
            const float first = crealf(row) + crealf(step) * x - 3.5f,
                        middle = cimagf(row) + cimagf(step) * x;
            const int column = (int)floorf(first), line = (int)floorf(middle);
            const bool inside = ((unsigned)column < (unsigned)(width - STEADY_SPAN)) &
                                ((unsigned)line < (unsigned)(height - 1));
            offsets[n] = inside ? line * STEADY_MAX_WIDTH + column : -1;
            rights[n] = first - floorf(first);
            downs[n] = middle - floorf(middle);
        }
        for (int n = 0; n < spans; n++, out += STEADY_SPAN) {
            if (offsets[n] < 0) {
                steady_redraw_edge(s, source, stride, row + step * (float)(n * STEADY_SPAN) - 3.5f * step,
                                   step, out);
                continue;
            }
            const unsigned offset = (unsigned)offsets[n];
            UNROLLED for (int i = 0; i < STEADY_SPAN; i += LANES) {
                const uint8_t *p =
                    source + offset / STEADY_MAX_WIDTH * stride + offset % STEADY_MAX_WIDTH + i;
                const vf right = v_fma(v_load(from_middle + i), stretch, v_splat(rights[n]));
                const vf down = v_fma(v_load(from_middle + i), slant, v_splat(downs[n]));
                v_store_u8(out + i,
                           steady_mix(steady_between(p, right), steady_between(p + stride, right), down));
            }
        }
    }
}

static const struct fc_steady_kernels steady_kernels = {
    .halve = pixels_halve, .follow = steady_follow, .redraw = steady_redraw};
