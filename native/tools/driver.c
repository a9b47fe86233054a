/* Runs a kernel outside Python, so that the same checks reach emulated and sanitised builds.
 *
 *   driver BACKEND STRIDE paper NOISE_FLOOR
 *   driver BACKEND STRIDE tiles WIDTH HEIGHT TILE_COUNT
 *
 * Reads packed frames from standard input and writes each result's bytes to standard output. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "paper.h"
#include "tiles.h"

static const fc_backend *backend_named(const char *name) {
    for (int i = 0; fc_backend_at(i); i++)
        if (!strcmp(fc_backend_name(fc_backend_at(i)), name)) return fc_backend_at(i);
    fprintf(stderr, "no back end %s\n", name);
    exit(EXIT_FAILURE);
}

/* The buffer ends with the last pixel, so that AddressSanitizer sees any read past it. */
static uint8_t *new_frame(int width, int height, int stride) {
    const size_t size = (size_t)stride * (size_t)(height - 1) + (size_t)width;
    return memset(malloc(size), 0xa5, size);
}

static bool read_frame(uint8_t *frame, int width, int height, int stride) {
    for (int y = 0; y < height; y++)
        if (fread(frame + y * stride, (size_t)width, 1, stdin) != 1) return false;
    return true;
}

static void run_paper(const fc_backend *backend, int stride, char **arguments) {
    fc_paper *paper = fc_paper_new(backend, strtof(arguments[0], NULL));
    uint8_t *frame = new_frame(FC_PAPER_WIDTH, FC_PAPER_HEIGHT, stride);
    fc_paper_measures measures;
    while (read_frame(frame, FC_PAPER_WIDTH, FC_PAPER_HEIGHT, stride))
        if (fc_paper_push(paper, frame, stride, &measures)) fwrite(&measures, sizeof measures, 1, stdout);
    free(frame);
    fc_paper_free(paper);
}

static void run_tiles(const fc_backend *backend, int stride, char **arguments) {
    const int width = atoi(arguments[0]), height = atoi(arguments[1]);
    const size_t size = sizeof(float) * FC_MEASURES * (size_t)atoi(arguments[2]);
    fc_tiles *tiles = fc_tiles_new(backend, width, height);
    uint8_t *frames[2] = {new_frame(width, height, stride), new_frame(width, height, stride)};
    float *measures = malloc(size);
    for (int i = 0; read_frame(frames[i % 2], width, height, stride); i++) {
        if (i == 0) continue;
        const fc_change change = fc_tiles_compare(tiles, frames[1 - i % 2], stride, frames[i % 2], stride);
        fc_tiles_measure(tiles, measures);
        fwrite(&change, sizeof change, 1, stdout);
        fwrite(measures, size, 1, stdout);
    }
    free(measures);
    free(frames[0]);
    free(frames[1]);
    fc_tiles_free(tiles);
}

int main(int count, char **arguments) {
    const bool paper = count == 5 && !strcmp(arguments[3], "paper");
    const bool tiles = count == 7 && !strcmp(arguments[3], "tiles");
    if (!paper && !tiles) return EXIT_FAILURE;
    (paper ? run_paper : run_tiles)(backend_named(arguments[1]), atoi(arguments[2]), arguments + 4);
    return EXIT_SUCCESS;
}
