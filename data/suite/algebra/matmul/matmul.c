/* C = A B */
#include <polybench.h>
#include <stdio.h>

#include "matmul.h"

static void multiply(DATA_TYPE c[N][N], DATA_TYPE a[N][N], DATA_TYPE b[N][N]) {
#pragma scop
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++)
            c[i][j] = 0;
        for (int k = 0; k < N; k++)
            for (int j = 0; j < N; j++)
                c[i][j] += a[i][k] * b[k][j];
    }
#pragma endscop
}

int main(void) {
    DATA_TYPE(*m)[N][N] = (DATA_TYPE(*)[N][N])NEW_ARRAY(3 * N * N);
    fill(m[0], m[1]);
    polybench_start_instruments;
    multiply(m[2], m[0], m[1]);
    polybench_stop_instruments;
    polybench_print_instruments;
    polybench_prevent_dce(dump(m[2]));
    POLYBENCH_FREE_ARRAY(m);
    return 0;
}
