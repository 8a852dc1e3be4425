/* The suite's matmul on a GPU, a thread for each element. Its header has N, DATA_TYPE, fill and
 * dump. Copies are inside the timed part, as PPCG's are; ksweep reports their share. */
#include <polybench.h>

#include "matmul.h"

#ifndef ROWS
#define ROWS 8
#endif

typedef DATA_TYPE Matrix[N][N];

static __global__ void multiply(const Matrix a, const Matrix b, Matrix c) {
    unsigned i = blockIdx.y * ROWS + threadIdx.y, j = blockIdx.x * 32 + threadIdx.x;
    if (i >= N || j >= N)
        return;
    DATA_TYPE sum = 0;
    for (int k = 0; k < N; k++)
        sum += a[i][k] * b[k][j];
    c[i][j] = sum;
}

int main() {
    Matrix *host = (Matrix *)NEW_ARRAY(3 * N * N), *device;
    fill(host[0], host[1]);
    polybench_start_instruments;
    cudaMalloc((void **)&device, 3 * sizeof(Matrix));
    cudaMemcpy(device, host, 2 * sizeof(Matrix), cudaMemcpyHostToDevice);
    multiply<<<dim3((N + 31) / 32, (N + ROWS - 1) / ROWS), dim3(32, ROWS)>>>(device[0], device[1],
                                                                             device[2]);
    cudaMemcpy(host + 2, device + 2, sizeof(Matrix), cudaMemcpyDeviceToHost);
    cudaFree(device);
    polybench_stop_instruments;
    polybench_prevent_dce(dump(host[2]));
    return 0;
}
