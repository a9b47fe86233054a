/* Runs a kernel outside Python, so that the same checks reach emulated and sanitised builds.
 *
 *   driver BACKEND STRIDE paper NOISE_FLOOR
 *
 * Reads packed frames from standard input and writes each result's bytes to standard output. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "paper.h"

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

int main(int count, char **arguments) {
    if (count < 5 || strcmp(arguments[3], "paper")) return EXIT_FAILURE;
    run_paper(backend_named(arguments[1]), atoi(arguments[2]), arguments + 4);
    return EXIT_SUCCESS;
}
