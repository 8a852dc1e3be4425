/* The shortest paths between all pairs of vertices, in whole numbers. Vertex k is allowed as a stop
 * in round k. */
#include <polybench.h>
#include <stdio.h>

#include "paths.h"

static void shorten(int length[N][N], int to_stop[N], int from_stop[N]) {
#pragma scop
    for (int k = 0; k < N; k++) {
        for (int i = 0; i < N; i++) {
            to_stop[i] = length[i][k];
            from_stop[i] = length[k][i];
        }
        for (int i = 0; i < N; i++)
            for (int j = 0; j < N; j++)
                length[i][j] = to_stop[i] + from_stop[j] < length[i][j] ? to_stop[i] + from_stop[j]
                                                                        : length[i][j];
    }
#pragma endscop
}

static void dump(int length[N][N]) {
    for (int at = 0; at < N * N; at++)
        fprintf(stderr, "%d\n", length[at / N][at % N]);
}

int main(void) {
    int(*length)[N] = (int(*)[N])polybench_alloc_data((N + 2) * N, sizeof(int));
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            length[i][j] = i == j ? 0 : 1 + (i * 131 + j * 71 + i * j) % 997;
    polybench_start_instruments;
    shorten(length, length[N], length[N + 1]);
    polybench_stop_instruments;
    polybench_print_instruments;
    polybench_prevent_dce(dump(length));
    POLYBENCH_FREE_ARRAY(length);
    return 0;
}
