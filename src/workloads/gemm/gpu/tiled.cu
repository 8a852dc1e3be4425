/* A block computes a tile of C, and each thread some small squares of that, in registers.
 *
 * The block walks along k through slabs of A and B in shared memory. While it multiplies one, the
 * next is on its way to registers, and from there to a second buffer. A is stored transposed, so
 * that a thread reads both its rows and its columns with 16-byte loads. */
#include "device/cuda/common.cuh"

#include <ksweep/gemm.h>

enum { WIDE = 16 / sizeof(ksweep_value) };
using Pack = Several<ksweep_value, WIDE>;

/* ROWS and COLS are a thread's. Its warp has 4 by 8 lanes, and the block WARPS_DOWN by WARPS_ACROSS
 * warps. */
template <int ROWS, int COLS, int WARPS_DOWN, int WARPS_ACROSS, int SLAB, int AT_ONCE>
struct Tiling {
    static constexpr int rows = ROWS, cols = COLS, slab = SLAB, across = WARPS_ACROSS,
                         at_once = AT_ONCE, threads = WARPS_DOWN * WARPS_ACROSS * WARP,
                         m = WARPS_DOWN * 4 * ROWS, n = WARPS_ACROSS * 8 * COLS;
};

/* A slab on its way: HEIGHT by WIDTH elements, in packs along the rows. */
template <int HEIGHT, int WIDTH, int THREADS> struct Slab {
    static constexpr int across = WIDTH / WIDE, step = THREADS / across, count = HEIGHT / step;
    static_assert(count * step == HEIGHT, "the threads must cover the slab");
    Pack packs[count];

    static __device__ int row(int i) {
        return (int)threadIdx.x / across + i * step;
    }
    static __device__ int col() {
        return (int)threadIdx.x % across * WIDE;
    }

    /* `from` is this thread's first pack. Beyond `rows` and `cols`, it gets zeros. */
    template <bool WHOLE>
    __device__ void load(const ksweep_value *from, int64_t ld, int rows, int cols) {
#pragma unroll
        for (int i = 0; i < count; i++, from += step * ld)
            if (WHOLE || (rows >= HEIGHT && cols >= WIDTH && ld % WIDE == 0))
                packs[i] = *(const Pack *)from;
            else
#pragma unroll
                for (int e = 0; e < WIDE; e++)
                    packs[i].at[e] = row(i) < rows && col() + e < cols ? from[e] : 0;
    }
};

template <typename T> struct Shared { Pack a[T::slab][T::m / WIDE + 1], b[T::slab][T::n / WIDE]; };

template <typename T, bool WHOLE>
static __device__ void multiply_tile(const ksweep_gemm &p, int64_t first_row, int64_t first_col,
                                     Shared<T> *shared) {
    const int warp = (int)threadIdx.x / WARP, lane = (int)threadIdx.x % WARP,
              rows = (int)(p.m - first_row), cols = (int)(p.n - first_col);
    /* In packs. A thread's packs are a warp's width apart, which keeps its loads free of conflicts.
     */
    const int own_row = warp / T::across * 4 * T::rows / WIDE + lane / 16 * 2 + lane % 2,
              own_col = warp % T::across * 8 * T::cols / WIDE + lane / 2 % 8;
    Slab<T::m, T::slab, T::threads> a;
    Slab<T::slab, T::n, T::threads> b;
    const ksweep_value *from_a = p.a + (first_row + a.row(0)) * p.lda + a.col(),
                       *from_b = p.b + b.row(0) * p.ldb + first_col + b.col();
    ksweep_value sums[T::rows][T::cols] = {};
    Pack column[2][T::rows / WIDE], row[2][T::cols / WIDE];

    auto fetch = [&](int left) {
        a.template load<WHOLE>(from_a, p.lda, rows, left);
        b.template load<WHOLE>(from_b, p.ldb, left, cols);
        from_a += T::slab;
        from_b += T::slab * p.ldb;
    };
    auto publish = [&](Shared<T> &to) {
#pragma unroll
        for (int i = 0; i < a.count * WIDE; i++)
            ((ksweep_value *)to.a[a.col() + i % WIDE])[a.row(i / WIDE)] =
                a.packs[i / WIDE].at[i % WIDE];
#pragma unroll
        for (int i = 0; i < b.count; i++)
            to.b[b.row(i)][b.col() / WIDE] = b.packs[i];
        __syncthreads();
    };
    auto read = [&](const Shared<T> &from, int l) {
#pragma unroll
        for (int i = 0; i < T::rows / WIDE; i++)
            column[l % 2][i] = from.a[l][own_row + 4 * i];
#pragma unroll
        for (int j = 0; j < T::cols / WIDE; j++)
            row[l % 2][j] = from.b[l][own_col + 8 * j];
    };

    fetch((int)p.k);
    publish(shared[0]);
    read(shared[0], 0);
    for (int left = (int)p.k - T::slab, side = 0; left > -T::slab; left -= T::slab) {
        if (left > 0)
            fetch(left);
#pragma unroll
        for (int l = 0; l < T::slab; l++) {
            if (l == T::slab - 1)
                publish(shared[side ^= 1]);
            read(shared[side], (l + 1) % T::slab);
#pragma unroll
            for (int i = 0; i < T::rows; i++)
#pragma unroll
                for (int turn = 0; turn < T::cols; turn++) {
                    const int j =
                        i % 2 ? T::cols - 1 - turn : turn; /* to reuse an operand at the turn */
                    sums[i][j] +=
                        column[l % 2][i / WIDE].at[i % WIDE] * row[l % 2][j / WIDE].at[j % WIDE];
                }
        }
    }

#pragma unroll
    for (int i = 0; i < T::rows; i++)
#pragma unroll
        for (int j = 0; j < T::cols; j++) {
            const int r = (own_row + i / WIDE * 4) * WIDE + i % WIDE,
                      c = (own_col + j / WIDE * 8) * WIDE + j % WIDE;
            if (WHOLE || (r < rows && c < cols))
                p.c[(first_row + r) * p.ldc + first_col + c] = sums[i][j];
        }
}

template <typename T, bool WHOLE>
static __global__ void __launch_bounds__(T::threads, T::at_once)
    multiply(ksweep_gemm p, unsigned tiles_down, unsigned tiles_across) {
    __shared__ Shared<T> shared[2];
    /* Blocks that run together cover a band of tiles, so that they share slabs in L2. */
    const unsigned band = 8, first = blockIdx.x / (band * tiles_across) * band,
                   height = min(band, tiles_down - first),
                   within = blockIdx.x % (band * tiles_across);
    multiply_tile<T, WHOLE>(p, (int64_t)(first + within % height) * T::m,
                            (int64_t)(within / height) * T::n, shared);
}

template <typename T> static void launch(const ksweep_gemm &p, cudaStream_t stream) {
    const unsigned down = blocks_for(p.m, T::m), across = blocks_for(p.n, T::n);
    const bool whole = p.m % T::m == 0 && p.n % T::n == 0 && p.k % T::slab == 0 &&
                       p.lda % WIDE == 0 && p.ldb % WIDE == 0;
    (whole ? multiply<T, true>
           : multiply<T, false>)<<<down * across, T::threads, 0, stream>>>(p, down, across);
}

/* By TILE, from the smallest. */
static void (*const launches[])(const ksweep_gemm &, cudaStream_t) = {
    launch<Tiling<4, 4, 2, 1, 16, 1>>,
    launch<Tiling<8, 4, 2, 2, 8, 1>>,
    launch<Tiling<8, 8, 4, 2, 8, sizeof(ksweep_value) == 4 ? 2 : 1>>,
};

/* The largest tile that still gives every multiprocessor work. */
static long usual_tile(const ksweep_gemm *p) {
    const int64_t share = p->m * p->n / device_attribute(cudaDevAttrMultiProcessorCount);
    if (share >= 24000)
        return 2;
    return share >= 4000 ? 1 : 0;
}

void ksweep_prepare(ksweep_context *context, const ksweep_gemm *p) {
    const long tile = ksweep_tuning(context, "TILE", usual_tile(p));
    if (tile >= (long)(sizeof launches / sizeof *launches))
        ksweep_fail(context, "TILE is %ld, and must be 0, 1 or 2", tile);
    *(long *)ksweep_state(context, sizeof tile) = tile;
}

void ksweep_run(ksweep_context *context, const ksweep_gemm *p) {
    launches[*(const long *)context->state](*p, context->stream);
}
