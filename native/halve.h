#pragma once

/* The rounded mean of each 2x2 pixels. The coarse picture is at least 16 wide. */
STAGE void pixels_halve(const uint8_t *restrict fine, ptrdiff_t fine_stride, uint8_t *restrict coarse,
                        ptrdiff_t coarse_stride, int width, int height) {
    for (int y = 0; y < height; y++, coarse += coarse_stride) {
        const uint8_t *upper = fine + 2 * y * fine_stride, *lower = upper + fine_stride;
        for (int x = 0; x < width - 16; x += 16) vb_halve(coarse + x, upper + 2 * x, lower + 2 * x);
        vb_halve(coarse + width - 16, upper + 2 * (width - 16), lower + 2 * (width - 16));
    }
}
