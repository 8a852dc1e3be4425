/* Heat in a cube whose faces keep their temperatures, by explicit steps.
 *
 * It starts in a steady state, as such benchmarks often do, so its dump alone checks nothing. */
#include <polybench.h>
#include <stdio.h>

#include "heat.h"

#define STEP(from, i, j, k)                                                     \
    (REAL(0.25) * from[i][j][k] +                                               \
     REAL(0.125) * (from[i - 1][j][k] + from[i + 1][j][k] + from[i][j - 1][k] + \
                    from[i][j + 1][k] + from[i][j][k - 1] + from[i][j][k + 1]))

static void diffuse(DATA_TYPE u[N][N][N], DATA_TYPE v[N][N][N]) {
#pragma scop
    for (int t = 0; t < STEPS; t++) {
        for (int i = 1; i < N - 1; i++)
            for (int j = 1; j < N - 1; j++)
                for (int k = 1; k < N - 1; k++)
                    v[i][j][k] = STEP(u, i, j, k);
        for (int i = 1; i < N - 1; i++)
            for (int j = 1; j < N - 1; j++)
                for (int k = 1; k < N - 1; k++)
                    u[i][j][k] = STEP(v, i, j, k);
    }
#pragma endscop
}

static void dump(DATA_TYPE u[N][N][N]) {
    for (int at = 0; at < N * N * N; at++)
        fprintf(stderr, "%g\n", u[at / (N * N)][at / N % N][at % N]);
}

int main(void) {
    DATA_TYPE(*u)[N][N] = (DATA_TYPE(*)[N][N])NEW_ARRAY(N * N * N);
    DATA_TYPE(*v)[N][N] = (DATA_TYPE(*)[N][N])NEW_ARRAY(N * N * N);
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            for (int k = 0; k < N; k++)
                u[i][j][k] = v[i][j][k] = (DATA_TYPE)(N + i + 2 * j - k) / N;
    polybench_start_instruments;
    diffuse(u, v);
    polybench_stop_instruments;
    polybench_print_instruments;
    polybench_prevent_dce(dump(u));
    POLYBENCH_FREE_ARRAY(u);
    POLYBENCH_FREE_ARRAY(v);
    return 0;
}
