/* A membrane with fixed edges: its speed from its curvature, then its height from its speed. */
#include <polybench.h>
#include <stdio.h>

#include "wave.h"

static void swing(DATA_TYPE height[N][N], DATA_TYPE speed[N][N]) {
#pragma scop
    for (int t = 0; t < STEPS; t++) {
        for (int i = 1; i < N - 1; i++)
            for (int j = 1; j < N - 1; j++)
                speed[i][j] += REAL(0.25) * (height[i - 1][j] + height[i + 1][j] +
                                             height[i][j - 1] + height[i][j + 1]) -
                               height[i][j];
        for (int i = 1; i < N - 1; i++)
            for (int j = 1; j < N - 1; j++)
                height[i][j] += speed[i][j];
    }
#pragma endscop
}

static void dump(DATA_TYPE height[N][N]) {
    for (int at = 0; at < N * N; at++)
        fprintf(stderr, "%g\n", height[at / N][at % N]);
}

int main(void) {
    DATA_TYPE(*height)[N] = (DATA_TYPE(*)[N])NEW_ARRAY(2 * N * N);
    for (int at = 0; at < N * N; at++)
        height[at / N][at % N] = SCATTERED(at / N, at % N);
    polybench_start_instruments;
    swing(height, height + N);
    polybench_stop_instruments;
    polybench_print_instruments;
    polybench_prevent_dce(dump(height));
    POLYBENCH_FREE_ARRAY(height);
    return 0;
}
