/* The step of Deniz et al. 2014, Algorithm 1. docs/paper-method.md defines each measure. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "backends.h"

#define FC_PAPER_WIDTH 320
#define FC_PAPER_HEIGHT 240
#define FC_PAPER_ANGLES 9

/* Each pair holds acceleration (this frame's spectrum over the last one's), then deceleration. */
typedef struct {
    float kurtosis[2];
    float axis_ratio[2];
    float mean_power;
    float outer_energy;
    float profile[2][FC_PAPER_ANGLES];
} fc_paper_measures;

/* Tables, scratch space and the last frame. One thread may use it at a time. */
typedef struct fc_paper fc_paper;

/* The only allocation; NULL if it fails. `noise_floor` is positive, in squared gray levels. */
fc_paper *fc_paper_new(const fc_backend *backend, float noise_floor);
void fc_paper_free(fc_paper *paper);

/* Forgets the last frame. */
void fc_paper_reset(fc_paper *paper);

/* Takes the next frame, whose rows start `stride` bytes apart and need no alignment.
 * Returns false, leaving `measures` alone, when there is no earlier frame to compare it with. */
bool fc_paper_push(fc_paper *paper, const uint8_t *pixels, ptrdiff_t stride, fc_paper_measures *measures);
