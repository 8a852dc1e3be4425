/* A = L L', in place and a column at a time. A is diagonally dominant. */
#include <math.h>
#include <polybench.h>
#include <stdio.h>

#include "cholesky.h"

static void factor(DATA_TYPE a[N][N]) {
#pragma scop
    for (int k = 0; k < N; k++) {
        a[k][k] = SQRT(a[k][k]);
        for (int i = k + 1; i < N; i++)
            a[i][k] /= a[k][k];
        for (int i = k + 1; i < N; i++)
            for (int j = k + 1; j <= i; j++)
                a[i][j] -= a[i][k] * a[j][k];
    }
#pragma endscop
}

static void dump(DATA_TYPE l[N][N]) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j <= i; j++)
            fprintf(stderr, "%g\n", l[i][j]);
}

int main(void) {
    DATA_TYPE(*a)[N] = (DATA_TYPE(*)[N])NEW_ARRAY(N * N);
    for (int i = 0; i < N; i++)
        for (int j = 0; j <= i; j++)
            a[i][j] = a[j][i] = i == j ? N : SCATTERED(i, j);
    polybench_start_instruments;
    factor(a);
    polybench_stop_instruments;
    polybench_print_instruments;
    polybench_prevent_dce(dump(a));
    POLYBENCH_FREE_ARRAY(a);
    return 0;
}
