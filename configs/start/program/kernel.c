/* The suite's matmul, with threads. Its header has N, DATA_TYPE, fill and dump. */
#include <polybench.h>

#include "matmul.h"

int main(void) {
    DATA_TYPE(*a)[N] = NEW_ARRAY(N * N), (*b)[N] = NEW_ARRAY(N * N), (*c)[N] = NEW_ARRAY(N * N);
    fill(a, b);
    polybench_start_instruments;
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        for (int k = 0; k < N; k++)
            for (int j = 0; j < N; j++)
                c[i][j] += a[i][k] * b[k][j];
    polybench_stop_instruments;
    polybench_prevent_dce(dump(c));
    return 0;
}
