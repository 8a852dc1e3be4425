/* The two ways in which a warp multiplies its part of a tile, ROWS by COLS, from shared memory.
 *
 * An engine goes `terms` along K at a step. `load` brings a step's operands to registers,
 * `multiply` adds their products to the sums, and `store` leaves the sums in shared memory. The
 * pitches are the elements from one row to the next. `load` is given pointers to which the lane's
 * offsets have been added. */
#pragma once

#include "ops/gemm/cuda/schedule.cuh"

enum Unit { TENSOR_CORES, MULTIPLY_ADDS };

/* Whether the code for an architecture, such as 90, holds a unit's kernels. Only those of the
 * A100 and H100 may have f64 tensor cores that keep up with f32 multiply-adds. */
static constexpr __host__ __device__ bool unit_is_built(Unit unit, int architecture) {
    if (sizeof(ksweep_value) == sizeof(double))
        return (unit == TENSOR_CORES) == (architecture >= 80);
    return unit == MULTIPLY_ADDS || architecture == 80 || architecture == 90;
}

template <Unit UNIT, int ROWS, int COLS> struct Engine;

/* The f64 tensor cores. f32 operands are widened, which is exact, and are summed in f64.
 *
 * The instruction multiplies 16x8 by 8x8. It is given B' A', with its rows and terms renumbered,
 * so that each two registers that it wants side by side are neighbours in memory too. Lane
 * 4 g + t holds terms 2 t and 2 t + 1: of row g of A, and of columns 2 g and 2 g + 1 of B. It sums
 * those columns of rows 2 t and 2 t + 1 of C. */
template <int ROWS, int COLS> struct Engine<TENSOR_CORES, ROWS, COLS> {
    static constexpr int terms = 8, a_padding = 8;
    static constexpr int down = ROWS / 8, across = COLS / 16;
    struct Operands {
        ksweep_value a[down][2], b[across][4];
    };

    const int g = (int)threadIdx.x % WARP / 4, t = (int)threadIdx.x % 4;
    double sums[down][across][4] = {};

    __device__ int a_offset(int pitch) const {
        return g * pitch + 2 * t;
    }
    __device__ int b_offset(int pitch) const {
        return 2 * t * pitch + 2 * g;
    }

    __device__ void load(Operands &to, const ksweep_value *a, int a_pitch, const ksweep_value *b,
                         int b_pitch) const {
#pragma unroll
        for (int j = 0; j < across; j++)
#pragma unroll
            for (int term = 0; term < 2; term++) {
                const Pair pair = *(const Pair *)&b[term * b_pitch + 16 * j];
                to.b[j][2 * term] = pair.at[0];
                to.b[j][2 * term + 1] = pair.at[1];
            }
#pragma unroll
        for (int i = 0; i < down; i++) {
            const Pair pair = *(const Pair *)&a[8 * i * a_pitch];
            to.a[i][0] = pair.at[0];
            to.a[i][1] = pair.at[1];
        }
    }

    static __device__ void multiply_add(double (&c)[4], const ksweep_value (&a)[2],
                                        const ksweep_value (&b)[4]) {
#if __CUDA_ARCH__ >= 900
        asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, "
            "{%8,%9}, {%0,%1,%2,%3};"
            : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
            : "d"((double)b[0]), "d"((double)b[1]), "d"((double)b[2]), "d"((double)b[3]),
              "d"((double)a[0]), "d"((double)a[1]));
#elif __CUDA_ARCH__ >= 800
#pragma unroll
        for (int quarter = 0; quarter < 4; quarter++)
            asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                : "+d"(c[quarter % 2 * 2]), "+d"(c[quarter % 2 * 2 + 1])
                : "d"((double)b[quarter]), "d"((double)a[quarter / 2]));
#endif
    }

    __device__ void multiply(const Operands &operands) {
#pragma unroll
        for (int i = 0; i < down; i++)
#pragma unroll
            for (int j = 0; j < across; j++)
                multiply_add(sums[i][j], operands.a[i], operands.b[j]);
    }

    __device__ void store(ksweep_value *c, int pitch) const {
#pragma unroll
        for (int i = 0; i < 2 * down; i++)
#pragma unroll
            for (int j = 0; j < across; j++) {
                const double *four = sums[i / 2][j];
                const int row = i / 2 * 8 + 2 * t + i % 2;
                *(Pair *)&c[row * pitch + 16 * j + 2 * g] = {
                    {(ksweep_value)four[i % 2], (ksweep_value)four[i % 2 + 2]}};
            }
    }
};

/* Ordinary multiply-adds. The lanes stand 4 by 8. Each has every fourth row, and every eighth run
 * of columns. */
template <int ROWS, int COLS> struct Engine<MULTIPLY_ADDS, ROWS, COLS> {
    static constexpr int terms = WIDE, a_padding = WIDE;
    static constexpr int run = COLS / 8 < WIDE ? COLS / 8 : WIDE;
    static constexpr int down = ROWS / 4, across = COLS / 8 / run;
    using Run = Several<ksweep_value, run>;
    struct Operands {
        Pack a[down];
        Run b[terms][across];
    };

    const int row = (int)threadIdx.x % WARP / 16 * 2 + (int)threadIdx.x % 2;
    const int col = (int)threadIdx.x / 2 % 8 * run;
    Run sums[down][across] = {};

    __device__ int a_offset(int pitch) const {
        return row * pitch;
    }
    __device__ int b_offset(int pitch) const {
        return col;
    }

    __device__ void load(Operands &to, const ksweep_value *a, int a_pitch, const ksweep_value *b,
                         int b_pitch) const {
#pragma unroll
        for (int i = 0; i < down; i++)
            to.a[i] = *(const Pack *)&a[4 * i * a_pitch];
#pragma unroll
        for (int term = 0; term < terms; term++)
#pragma unroll
            for (int j = 0; j < across; j++)
                to.b[term][j] = *(const Run *)&b[term * b_pitch + 8 * run * j];
    }

    __device__ void multiply(const Operands &operands) {
#pragma unroll
        for (int term = 0; term < terms; term++)
#pragma unroll
            for (int i = 0; i < down; i++)
#pragma unroll
                for (int j = 0; j < across * run; j++)
                    sums[i][j / run].at[j % run] +=
                        operands.a[i].at[term] * operands.b[term][j / run].at[j % run];
    }

    __device__ void store(ksweep_value *c, int pitch) const {
#pragma unroll
        for (int i = 0; i < down; i++)
#pragma unroll
            for (int j = 0; j < across; j++)
                *(Run *)&c[(row + 4 * i) * pitch + col + 8 * run * j] = sums[i][j];
    }
};
