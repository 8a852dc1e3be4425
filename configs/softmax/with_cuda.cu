/* A softmax with a block for each row, which it holds in registers. The workload's `describe`
 * gives ksweep_problem its fields. */
#ifndef THREADS
#define THREADS 256
#endif

enum { WARP = 32, PACK = 16 / sizeof(ksweep_value), MOST_PACKS = 32 };

struct alignas(16) Pack {
    ksweep_value values[PACK];
};

template <bool MAXIMUM> static __device__ float over_block(float value) {
    __shared__ float of_warps[THREADS / WARP];
    auto join = [](float a, float b) { return MAXIMUM ? fmaxf(a, b) : a + b; };
    for (int distance = WARP / 2; distance; distance /= 2)
        value = join(value, __shfl_xor_sync(~0U, value, distance));
    if (threadIdx.x % WARP == 0)
        of_warps[threadIdx.x / WARP] = value;
    __syncthreads();
    value = of_warps[0];
    for (int warp = 1; warp < THREADS / WARP; warp++)
        value = join(value, of_warps[warp]);
    return value;
}

template <int PACKS> static __global__ __launch_bounds__(THREADS) void softmax(ksweep_problem p) {
    const Pack *x = (const Pack *)(p.x + blockIdx.x * p.cols);
    Pack *y = (Pack *)(p.y + blockIdx.x * p.cols);
    const int packs = (int)(p.cols / PACK);
    float row[PACKS][PACK], largest = -INFINITY, sum = 0;
    for (int i = 0; i < PACKS; i++) {
        const int at = i * THREADS + (int)threadIdx.x;
        const Pack pack = x[min(at, packs - 1)];
        for (int j = 0; j < PACK; j++) {
            row[i][j] = at < packs ? (float)pack.values[j] : -INFINITY;
            largest = fmaxf(largest, row[i][j]);
        }
    }
    largest = over_block<true>(largest);
    for (int i = 0; i < PACKS; i++)
        for (int j = 0; j < PACK; j++)
            sum += row[i][j] = __expf(row[i][j] - largest);
    const float scale = 1 / over_block<false>(sum);
    for (int i = 0; i < PACKS; i++) {
        const int at = i * THREADS + (int)threadIdx.x;
        Pack pack;
        for (int j = 0; j < PACK; j++)
            pack.values[j] = (ksweep_value)(row[i][j] * scale);
        if (at < packs)
            y[at] = pack;
    }
}

template <int PACKS> static void launch(ksweep_context *context, const ksweep_problem *p) {
    if (p->cols <= (int64_t)PACKS * PACK * THREADS)
        softmax<PACKS><<<p->rows, THREADS, 0, context->stream>>>(*p);
    else if constexpr (PACKS < MOST_PACKS)
        launch<2 * PACKS>(context, p);
    else
        ksweep_skip(context, "a row does not fit in a block's registers");
}

void ksweep_run(ksweep_context *context, const ksweep_problem *p) {
    if (p->cols % PACK)
        ksweep_skip(context, "it needs rows of a multiple of 16 bytes");
    launch<1>(context, p);
}
