/* Runs a kernel outside Python, so that the same checks reach emulated and sanitised builds.
 *
 *   driver BACKEND paper|tiles|regions|steady WIDTH HEIGHT STRIDE SETTING
 *
 * Standard input holds packed frames, or for `regions` the tile measures of each. Standard output gets each
 * result as floats. SETTING is the noise floor for `paper`, and the seconds between frames for `regions`. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "paper.h"
#include "regions.h"
#include "steady.h"
#include "tiles.h"

struct job {
    const fc_backend *backend;
    int width, height, stride;
    float setting;
    uint8_t *before, *now;
    int frames_read;
};

static const fc_backend *backend_named(const char *name) {
    for (int i = 0; fc_backend_at(i); i++)
        if (!strcmp(fc_backend_name(fc_backend_at(i)), name)) return fc_backend_at(i);
    fprintf(stderr, "no back end %s\n", name);
    exit(EXIT_FAILURE);
}

/* The buffer ends with the last pixel, so that AddressSanitizer sees any read past it. */
static uint8_t *new_frame(const struct job *job) {
    const size_t size = (size_t)job->stride * (job->height - 1) + job->width;
    return memset(malloc(size), 0xa5, size);
}

static bool read_frame(struct job *job) {
    uint8_t *const frame = job->before;
    job->before = job->now, job->now = frame, job->frames_read++;
    for (int y = 0; y < job->height; y++)
        if (fread(frame + y * job->stride, job->width, 1, stdin) != 1) return false;
    return true;
}

static bool read_pair(struct job *job) {
    return read_frame(job) && (job->frames_read > 1 || read_frame(job));
}

static void write_float(float value) { fwrite(&value, sizeof value, 1, stdout); }

static size_t tile_count(const struct job *job, int levels) {
    size_t count = 0;
    for (int l = 0; l < levels; l++)
        count += ((job->width >> l) / FC_TILE_STEP - 1) * ((job->height >> l) / FC_TILE_STEP - 1);
    return count;
}

static void run_paper(struct job *job) {
    fc_paper *paper = fc_paper_new(job->backend, job->setting);
    fc_paper_measures measures;
    while (read_frame(job))
        if (fc_paper_push(paper, job->now, job->stride, &measures))
            fwrite(&measures, sizeof measures, 1, stdout);
    fc_paper_free(paper);
}

static void run_tiles(struct job *job) {
    const size_t size = sizeof(float) * FC_MEASURES * tile_count(job, FC_LEVELS);
    fc_tiles *tiles = fc_tiles_new(job->backend, job->width, job->height);
    float *measures = malloc(size);
    while (read_pair(job)) {
        const uint8_t *before = job->frames_read % 2 ? NULL : job->before; /* both ways, in turn */
        const fc_change change = fc_tiles_compare(tiles, before, job->stride, job->now, job->stride);
        fc_tiles_measure(tiles, measures);
        fwrite(&change, sizeof change, 1, stdout);
        fwrite(measures, size, 1, stdout);
    }
    free(measures);
    fc_tiles_free(tiles);
}

static void run_regions(struct job *job) {
    const size_t size = sizeof(float) * FC_MEASURES * tile_count(job, FC_LEVELS);
    fc_regions *regions = fc_regions_new(job->backend, job->width, job->height);
    float *measures = malloc(size), *heat = malloc(sizeof(float) * tile_count(job, 1));
    float features[FC_MAX_REGIONS][FC_REGION_FEATURES] = {0}, boxes[FC_MAX_REGIONS][FC_REGION_COLUMNS] = {0};
    while (fread(measures, size, 1, stdin) == 1) {
        fc_regions_push(regions, measures, job->setting);
        write_float((float)fc_regions_find(regions, NULL, (float *)features, (float *)boxes));
        fc_regions_heat(regions, heat);
        fwrite(features, sizeof features, 1, stdout);
        fwrite(boxes, sizeof boxes, 1, stdout);
        fwrite(heat, sizeof(float), tile_count(job, 1), stdout);
    }
    free(measures), free(heat);
    fc_regions_free(regions);
}

/* Writes bytes, not floats: whether a movement fits, then the picture. */
static void run_steady(struct job *job) {
    fc_steady *steady = fc_steady_new(job->backend, job->width, job->height);
    uint8_t *aligned = calloc(job->height, job->width);
    while (read_pair(job)) {
        putchar(fc_steady_align(steady, job->before, job->stride, job->now, job->stride, aligned));
        fwrite(aligned, job->width, job->height, stdout);
    }
    free(aligned);
    fc_steady_free(steady);
}

int main(int count, char **arguments) {
    if (count != 7) return EXIT_FAILURE;
    struct job job = {.backend = backend_named(arguments[1]),
                      .width = atoi(arguments[3]),
                      .height = atoi(arguments[4]),
                      .stride = atoi(arguments[5]),
                      .setting = strtof(arguments[6], NULL)};
    job.before = new_frame(&job), job.now = new_frame(&job);
    if (!strcmp(arguments[2], "paper")) run_paper(&job);
    if (!strcmp(arguments[2], "tiles")) run_tiles(&job);
    if (!strcmp(arguments[2], "regions")) run_regions(&job);
    if (!strcmp(arguments[2], "steady")) run_steady(&job);
    free(job.before), free(job.now);
    return feof(stdin) ? EXIT_SUCCESS : EXIT_FAILURE;
}
