/* The means of some fields over samples, and their covariances. */
#include <polybench.h>
#include <stdio.h>

#include "covariance.h"

static void relate(DATA_TYPE x[SAMPLES][FIELDS], DATA_TYPE mean[FIELDS],
                   DATA_TYPE c[FIELDS][FIELDS]) {
#pragma scop
    for (int i = 0; i < FIELDS; i++) {
        mean[i] = 0;
        for (int s = 0; s < SAMPLES; s++)
            mean[i] += x[s][i] / SAMPLES;
    }
    for (int i = 0; i < FIELDS; i++) {
        for (int j = 0; j < FIELDS; j++)
            c[i][j] = 0;
        for (int s = 0; s < SAMPLES; s++)
            for (int j = 0; j < FIELDS; j++)
                c[i][j] += (x[s][i] - mean[i]) * (x[s][j] - mean[j]);
        for (int j = 0; j < FIELDS; j++)
            c[i][j] /= SAMPLES - 1;
    }
#pragma endscop
}

static void dump(DATA_TYPE mean[FIELDS], DATA_TYPE c[FIELDS][FIELDS]) {
    for (int i = 0; i < FIELDS; i++) {
        fprintf(stderr, "mean %g\n", mean[i]);
        for (int j = 0; j < FIELDS; j++)
            fprintf(stderr, "%g\n", c[i][j]);
    }
}

int main(void) {
    DATA_TYPE(*x)[FIELDS] = (DATA_TYPE(*)[FIELDS])NEW_ARRAY((SAMPLES + 1 + FIELDS) * FIELDS);
    for (int s = 0; s < SAMPLES; s++)
        for (int i = 0; i < FIELDS; i++)
            x[s][i] = SCATTERED(s, i) + SCATTERED(s, 0);
    polybench_start_instruments;
    relate(x, x[SAMPLES], x + SAMPLES + 1);
    polybench_stop_instruments;
    polybench_print_instruments;
    polybench_prevent_dce(dump(x[SAMPLES], x + SAMPLES + 1));
    POLYBENCH_FREE_ARRAY(x);
    return 0;
}
