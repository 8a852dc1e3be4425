/* The kernel for all but the thinnest products.
 *
 * Slabs of A and B stream into a ring of stages in shared memory, by asynchronous copies. Each warp
 * multiplies one step of a slab while it loads the next step to registers, and starts a part of the
 * copies of a later slab. Where the tile is small, layers of warps take different steps of the same
 * slab. The sums leave through shared memory, where the layers are added, in whole rows. */
#pragma once

#include "ops/gemm/cuda/engines.cuh"

/* A tile of ROWS by COLS, with slabs of DEPTH, for DOWN by ACROSS by LAYERS warps. AT_ONCE blocks
 * are to fit the registers of a multiprocessor. */
template <Unit UNIT, int ROWS, int COLS, int DEPTH, int DOWN, int ACROSS, int LAYERS, int STAGES,
          int AT_ONCE>
struct Tiling {
    static constexpr bool aligned = false;
    static constexpr Unit unit = UNIT;
    static constexpr int rows = ROWS, cols = COLS, depth = DEPTH;
    static constexpr int down = DOWN, across = ACROSS, layers = LAYERS;
    static constexpr int stages = STAGES, at_once = AT_ONCE;
    static constexpr int threads = DOWN * ACROSS * LAYERS * WARP;
    using Warp = Engine<UNIT, ROWS / DOWN, COLS / ACROSS>;

    /* The paddings keep the engines' accesses free of bank conflicts. */
    static constexpr int a_pitch = DEPTH + Warp::a_padding, pitch = COLS + WIDE;
    static constexpr int b_start = ROWS * a_pitch, stage_size = b_start + DEPTH * pitch;
    static constexpr int ring_size = STAGES * stage_size, sums_size = LAYERS * ROWS * pitch;
    static constexpr int shared_bytes =
        (ring_size > sums_size ? ring_size : sums_size) * sizeof(ksweep_value);

    static constexpr int steps = DEPTH / LAYERS / Warp::terms;
    static_assert(steps % 2 == 0, "steps alternate between two sets of registers");
};

/* The same for A and B that are in whole packs. Its loop has no branch, so the compiler can spread
 * the copies among the multiplications. */
template <typename T> struct Aligned : T { static constexpr bool aligned = true; };

/* Starts to copy a pack or an element to shared memory. Where it is not `present`, zeros arrive. */
template <typename Item>
static __device__ void copy_async(ksweep_value *to, const ksweep_value *from, bool present) {
#if __CUDA_ARCH__ >= 800
    const unsigned address = (unsigned)__cvta_generic_to_shared(to);
    if constexpr (sizeof(Item) == 16)
        asm volatile("{ .reg .pred absent; setp.eq.s32 absent, %2, 0;"
                     "cp.async.cg.shared.global.L2::128B [%0], [%1], 16, absent; }" ::"r"(address),
                     "l"(from), "r"((int)present));
    else
        asm volatile("{ .reg .pred absent; setp.eq.s32 absent, %2, 0;"
                     "cp.async.ca.shared.global.L2::128B [%0], [%1], %3, absent; }" ::"r"(address),
                     "l"(from), "r"((int)present), "n"(sizeof(Item)));
#else
    *(Item *)to = present ? *(const Item *)from : Item{};
#endif
}

/* Makes one group of the copies that were started since the last. */
static __device__ void close_group() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/* Until all of the block's groups have arrived, but for the last PENDING. */
template <int PENDING> static __device__ void await_groups() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
    __syncthreads();
}

/* Until every copy of the block has arrived. A wait for groups ignores copies that are in none. */
static __device__ void await_all_copies() {
    close_group();
    await_groups<0>();
}

/* A thread's share in copying an operand's slabs of HEIGHT by WIDTH. Threads lie along the rows,
 * with a pack each if the operand allows, and else an element. */
template <int HEIGHT, int WIDTH, int PITCH, int THREADS, bool ALIGNED> struct Copier {
    static constexpr int rows_a_turn = THREADS / WIDTH, turns = HEIGHT / rows_a_turn;
    static_assert(THREADS % WIDTH == 0 && HEIGHT % (rows_a_turn * WIDE) == 0,
                  "the threads must cover the slab");
    const ksweep_value *from;
    int64_t ld;
    int offset;               /* in the stage */
    int rows_left, cols_left; /* from this thread's first element to the window's edges */
    bool in_packs;

    __device__ Copier(const Window<const ksweep_value> &window, int start)
        : ld(window.ld), in_packs(ALIGNED || window.in_packs()) {
        const int element = (int)threadIdx.x * (in_packs ? WIDE : 1);
        const int row = element / WIDTH, col = element % WIDTH;
        from = window.first + row * ld + col;
        offset = start + row * PITCH + col;
        rows_left = window.rows - row;
        cols_left = window.cols - col;
    }

    /* COUNT elements at a time, and so COUNT turns' worth. */
    template <int COUNT> __device__ void copy(ksweep_value *stage, int first, int end) const {
#pragma unroll
        for (int turn = first; turn < end; turn++) {
            const int row = turn * rows_a_turn;
            if (turn % COUNT == 0)
                copy_async<Several<ksweep_value, COUNT>>(stage + offset + row * PITCH,
                                                         from + row * ld,
                                                         row < rows_left && cols_left > 0);
        }
    }

    __device__ void copy_part(ksweep_value *stage, int part, int parts) const {
        const int first = turns * part / parts, end = turns * (part + 1) / parts;
        if (in_packs)
            copy<WIDE>(stage, first, end);
        else
            copy<1>(stage, first, end);
    }

    __device__ void advance(int rows, int cols) {
        from += rows * ld + cols;
        asm("" : "+l"(from)); /* or the compiler keeps its terms apart, in more registers */
        rows_left -= rows;
        cols_left -= cols;
    }
};

template <typename T> static __device__ int next_stage(int start) {
    return start + T::stage_size == T::ring_size ? 0 : start + T::stage_size;
}

/* Fills the ring with one slab after another, each in as many parts as it has steps. */
template <typename T> struct Feeder {
    Copier<T::rows, T::depth, T::a_pitch, T::threads, T::aligned> a;
    Copier<T::depth, T::cols, T::pitch, T::threads, T::aligned> b;
    ksweep_value *ring;
    int stage = 0;
    int terms_left;

    __device__ Feeder(const Piece &piece, ksweep_value *shared)
        : a(piece.a, 0), b(piece.b, T::b_start), ring(shared), terms_left(piece.a.cols) {}

    __device__ void feed(int part) {
        if (T::aligned || terms_left > 0) {
            a.copy_part(ring + stage, part, T::steps);
            b.copy_part(ring + stage, part, T::steps);
        }
        if (part < T::steps - 1)
            return;
        close_group();
        a.advance(0, T::depth);
        b.advance(T::depth, 0);
        terms_left -= T::depth;
        stage = next_stage<T>(stage);
    }
};

/* Leaves each layer's sums in shared memory, one tile after another. */
template <typename T> static __device__ void sum_piece(const Piece &piece, ksweep_value *shared) {
    const int warp = (int)threadIdx.x / WARP;
    const int col = warp % T::across * (T::cols / T::across);
    const int row = warp / T::across % T::down * (T::rows / T::down);
    const int layer = T::layers > 1 ? warp / (T::across * T::down) : 0;
    Feeder<T> feeder(piece, shared);
    typename T::Warp engine;
    typename T::Warp::Operands operands[2];
    int stage = 0;
    const int first_term = layer * T::steps * T::Warp::terms;
    int a_start = row * T::a_pitch + first_term + engine.a_offset(T::a_pitch);
    int b_start = T::b_start + first_term * T::pitch + col + engine.b_offset(T::pitch);
    asm("" : "+r"(a_start), "+r"(b_start));
    auto load = [&](int step) {
        const int term = step * T::Warp::terms;
        engine.load(operands[step % 2], shared + stage + a_start + term, T::a_pitch,
                    shared + stage + b_start + term * T::pitch, T::pitch);
    };

#pragma unroll 1
    for (int slab = 0; slab < T::stages - 1; slab++)
#pragma unroll
        for (int part = 0; part < T::steps; part++)
            feeder.feed(part);
    feeder.feed(0);
    await_groups<T::stages - 2>();
    load(0);
#pragma unroll 1
    for (int left = piece.a.cols; left > 0; left -= T::depth)
#pragma unroll
        for (int step = 0; step < T::steps; step++) {
            const int next = (step + 1) % T::steps;
            if (next == 0) { /* this slab's last step is in registers, so its stage is free */
                await_groups<T::stages - 2>();
                stage = next_stage<T>(stage);
            }
            load(next);
            if (T::aligned)
                feeder.feed(next);
            engine.multiply(operands[step % 2]);
            if (!T::aligned)
                feeder.feed(next);
        }
    /* The ring's memory now takes the sums, and zeros from beyond K may still be on their way. */
    await_all_copies();
    engine.store(shared + (layer * T::rows + row) * T::pitch + col, T::pitch);
}

/* Adds the layers and writes them to C, COUNT elements to a thread at a time. */
template <typename T, int COUNT>
static __device__ void write_tile(const Window<ksweep_value> &c, const ksweep_value *shared) {
    using Item = Several<ksweep_value, COUNT>;
    const int col = (int)threadIdx.x * COUNT % T::cols;
    if (col >= c.cols)
        return;
#pragma unroll 4
    for (int row = (int)threadIdx.x * COUNT / T::cols; row < c.rows;
         row += T::threads * COUNT / T::cols) {
        Item sum = *(const Item *)&shared[row * T::pitch + col];
#pragma unroll
        for (int layer = 1; layer < T::layers; layer++) {
            const Item part = *(const Item *)&shared[(layer * T::rows + row) * T::pitch + col];
            for (int e = 0; e < COUNT; e++)
                sum.at[e] += part.at[e];
        }
        *(Item *)&c.first[row * c.ld + col] = sum;
    }
}

template <typename T>
static __global__ void __launch_bounds__(T::threads, blocks_at_once(T::threads, T::at_once))
    multiply_pipelined(Gemm p, Schedule schedule) {
    extern __shared__ Pack shared_packs[];
#ifdef __CUDA_ARCH__
    if constexpr (unit_is_built(T::unit, __CUDA_ARCH__ / 10))
#endif
        for_each_piece(p, schedule, [](const Piece &piece) {
            ksweep_value *shared = shared_packs->at;
            sum_piece<T>(piece, shared);
            __syncthreads();
            if (piece.c.in_packs())
                write_tile<T, WIDE>(piece.c, shared);
            else
                write_tile<T, 1>(piece.c, shared);
            __syncthreads();
        });
}
