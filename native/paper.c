/* Tables for the paper's step, and the statistics of its nine projection peaks. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dispatch.h"
#include "paper_state.h"

/* Below this spread a profile is flat, and its kurtosis would describe rounding errors. */
static const double FLAT_PROFILE = 1e-4;

static int min_int(int a, int b) { return a < b ? a : b; }
static int max_int(int a, int b) { return a > b ? a : b; }
static double hann(int index, int length) { return 0.5 - 0.5 * cos(2 * M_PI * (index + 1) / length); }

static void set_up_transform(fc_paper *paper) {
    /* A Hann window's mean square is 3/8 along each axis. The half undoes the pairing of columns. */
    const double scale = 0.5 / (0.375 * sqrt(PAPER_W * PAPER_H));
    for (int x = 0; x < PAPER_W; x++) {
        paper->window_x[x] = (float)(hann(x, PAPER_W) * (x % 2 ? -scale : scale));
        paper->window_x_fixed[x] = (int16_t)lround(hann(x, PAPER_W) * PAPER_WINDOW_ONE);
    }
    for (int y = 0; y < PAPER_H; y++) paper->window_y[y] = (float)hann(y, PAPER_H);
    for (int k = 0; k <= PAPER_H; k++) paper->column_output[k] = (uint8_t)(k % 15 * 16 + k % 16);
    for (int j = 0; j < 16; j++) {
        for (int i = 0; i < 15; i++) paper->column_input[j][i] = (uint8_t)((i * 16 + j * 15) % PAPER_H);
        for (int k = 0; k < 20; k++) {
            paper->row_twiddles[j][k][0] = (float)cos(2 * M_PI * j * k / PAPER_W);
            paper->row_twiddles[j][k][1] = (float)-sin(2 * M_PI * j * k / PAPER_W);
        }
    }
}

static void set_up_disc(fc_paper *paper) {
    for (int r = 0; r < PAPER_W; r++) {
        const int kx = r - PAPER_W / 2;
        int ky = 0;
        while (9 * kx * kx + 16 * ky * ky < 16 * PAPER_KY * PAPER_KY) ky++;
        paper->disc_length[r] = ky;
        paper->group_length[r / PAPER_GROUP] = max_int(paper->group_length[r / PAPER_GROUP], ky);
    }
    for (int ky = 0; ky < PAPER_KY; ky++) paper->edge_mask[ky] = 1;
}

static void set_up_angle(struct paper_angle *angle, double radians, const int *disc_length) {
    for (int group = 0; group < PAPER_W / PAPER_GROUP; group++) {
        int first = PAPER_REACH, end = -PAPER_REACH;
        for (int r = group * PAPER_GROUP; r < (group + 1) * PAPER_GROUP; r++) {
            angle->shear[r] = (int)lround(tan(radians) * (r - PAPER_W / 2) * PAPER_H / PAPER_W);
            first = min_int(first, -angle->shear[r]);
            end = max_int(end, disc_length[r] - angle->shear[r]);
        }
        angle->first_bin[group] = first;
        angle->end_bin[group] = end;
        angle->reach = max_int(angle->reach, (max_int(1 - first, end) + 7) / 8 * 8);
    }
    /* Shearing narrows a bin by the cosine, so a strip of constant width spans more of them. */
    const double width = 1 / fabs(cos(radians));
    for (int away = 0; away <= PAPER_TAPS; away++) {
        angle->strip[away] = (float)fmin(fmax(width / 2 + 0.5 - away, 0), 1);
        if (angle->strip[away] > 0) angle->taps = away;
    }
}

fc_paper *fc_paper_new(const fc_backend *backend, float noise_floor) {
    static const uint8_t black_row[PAPER_W];
    fc_paper *paper = aligned_alloc(alignof(fc_paper), sizeof *paper);
    if (!paper) return NULL;
    memset(paper, 0, sizeof *paper);
    paper->kernels = backend->paper;
    paper->noise_floor = noise_floor;
    set_up_transform(paper);
    set_up_disc(paper);
    for (int a = 0; a < PAPER_ANGLES; a++)
        set_up_angle(&paper->angles[a], M_PI * a / PAPER_ANGLES, paper->disc_length);
    for (int i = 0; i < PAPER_W * PAPER_KY; i++) paper->last_power[i] = noise_floor;
    paper->kernels->step(paper, black_row, 0, &paper->unchanged);
    return paper;
}

void fc_paper_free(fc_paper *paper) { free(paper); }

void fc_paper_reset(fc_paper *paper) { paper->has_last = false; }

static int highest(const float profile[PAPER_ANGLES]) {
    int best = 0;
    for (int a = 1; a < PAPER_ANGLES; a++)
        if (profile[a] > profile[best]) best = a;
    return best;
}

static float kurtosis(const float profile[PAPER_ANGLES]) {
    double mean = 0, second = 0, fourth = 0;
    for (int a = 0; a < PAPER_ANGLES; a++) mean += (double)profile[a] / PAPER_ANGLES;
    for (int a = 0; a < PAPER_ANGLES; a++) {
        const double square = (profile[a] - mean) * (profile[a] - mean);
        second += square / PAPER_ANGLES;
        fourth += square * square / PAPER_ANGLES;
    }
    return sqrt(second) < FLAT_PROFILE * profile[highest(profile)] ? 0 : (float)(fourth / (second * second));
}

/* The minor axis, 90 degrees on, lies halfway between two of the nine angles. */
static float axis_ratio(const float profile[PAPER_ANGLES]) {
    const int major = highest(profile);
    return 2 * profile[major] / (profile[(major + 4) % PAPER_ANGLES] + profile[(major + 5) % PAPER_ANGLES]);
}

bool fc_paper_push(fc_paper *paper, const uint8_t *pixels, ptrdiff_t stride, fc_paper_measures *measures) {
    struct paper_sums sums;
    paper->kernels->step(paper, pixels, stride, &sums);
    if (!paper->has_last) {
        paper->has_last = true;
        return false;
    }
    for (int way = 0; way < 2; way++) {
        float *profile = measures->profile[way];
        for (int a = 0; a < PAPER_ANGLES; a++) profile[a] = sums.peak[way][a] / paper->unchanged.peak[way][a];
        measures->kurtosis[way] = kurtosis(profile);
        measures->axis_ratio[way] = axis_ratio(profile);
    }
    measures->mean_power = sums.ratio / paper->unchanged.ratio;
    measures->outer_energy = sums.outer / (PAPER_W * PAPER_H);
    return true;
}
