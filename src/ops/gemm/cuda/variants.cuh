/* The kernels that a plan may use, and the shapes of their blocks. */
#pragma once

#include "ops/gemm/cuda/plan.cuh"

#include <algorithm>
#include <vector>

template <typename T> static constexpr Variant pipelined() {
    return {multiply_pipelined<T>,
            T::unit,
            dim3(T::threads),
            T::shared_bytes,
            T::rows,
            T::cols,
            T::depth,
            false,
            T::aligned};
}

enum { SLAB_OF_LARGEST = 128 / sizeof(ksweep_value) };

/* Unit; the tile's rows, columns and depth; warps down, across and in layers; stages; blocks. */
using Largest = Tiling<TENSOR_CORES, 128, 128, SLAB_OF_LARGEST, 2, 4, 1, 4, 1>;
using Large = Tiling<TENSOR_CORES, 128, 64, 32, 4, 2, 1, 3, 1>;
using LargeOdd = Tiling<TENSOR_CORES, 96, 64, 16, 2, 2, 1, 3, 2>;
using Middle = Tiling<TENSOR_CORES, 64, 64, 16, 2, 2, 1, 3, 3>;
using MiddleDeep = Tiling<TENSOR_CORES, 64, 64, 32, 2, 2, 2, 4, 1>;
using Narrow = Tiling<TENSOR_CORES, 64, 32, 32, 2, 2, 1, 3, 3>;
using NarrowDeep = Tiling<TENSOR_CORES, 64, 32, 64, 2, 1, 4, 3, 1>;
using Small = Tiling<TENSOR_CORES, 32, 32, 64, 1, 1, 4, 3, 2>;
using Tall = Tiling<TENSOR_CORES, 64, 16, 32, 4, 1, 1, 4, 3>;
using Wide = Tiling<TENSOR_CORES, 16, 64, 32, 1, 4, 1, 4, 3>;
using Smaller = Tiling<TENSOR_CORES, 32, 16, 64, 2, 1, 2, 3, 3>;
using Smallest = Tiling<TENSOR_CORES, 16, 16, 64, 1, 1, 4, 3, 4>;

/* These fit the 64 KiB of shared memory that every GPU since Turing has. */
using PlainLarge = Tiling<MULTIPLY_ADDS, 128, 64, 4 * WIDE, 4, 1, 1, 3, 2>;
using PlainMiddle = Tiling<MULTIPLY_ADDS, 64, 64, 4 * WIDE, 2, 2, 1, 3, 3>;
using PlainSmall = Tiling<MULTIPLY_ADDS, 32, 32, 8 * WIDE, 1, 1, 4, 3, 3>;
using PlainTall = Tiling<MULTIPLY_ADDS, 64, 16, 8 * WIDE, 4, 1, 1, 4, 3>;
using PlainWide = Tiling<MULTIPLY_ADDS, 16, 64, 8 * WIDE, 1, 4, 1, 4, 3>;

static const Variant pipelined_variants[] = {
    pipelined<Aligned<Largest>>(),
    pipelined<Aligned<Large>>(),
    pipelined<Aligned<Middle>>(),
    pipelined<Aligned<NarrowDeep>>(),
    pipelined<Aligned<Tall>>(),
    pipelined<Aligned<Wide>>(),
    pipelined<Large>(),
    pipelined<LargeOdd>(),
    pipelined<Middle>(),
    pipelined<MiddleDeep>(),
    pipelined<Narrow>(),
    pipelined<Small>(),
    pipelined<Tall>(),
    pipelined<Wide>(),
    pipelined<Smaller>(),
    pipelined<Smallest>(),
    pipelined<Aligned<PlainLarge>>(),
    pipelined<PlainMiddle>(),
    pipelined<PlainSmall>(),
    pipelined<PlainTall>(),
    pipelined<PlainWide>(),
};

/* A block of the direct kernel, no larger than the product needs, with at most so many threads
 * along the columns and along K. */
template <int ROWS> static Variant direct(const Gemm &p, int most_cols, int most_slices) {
    const int usual_threads = 256, most_in_z = 64;
    const int cols = power_of_two_from(p.n, most_cols);
    const int batches = (int)blocks_for(p.k, direct_batch(ROWS));
    const int room = direct_most_threads(ROWS) / cols;
    const int slices = power_of_two_from(batches, std::min(most_slices, room));
    const int plane = cols * slices;
    const int wanted = (int)std::max(blocks_for(p.m, ROWS), blocks_for(WARP, plane));
    const int down = power_of_two_from(wanted, std::min(usual_threads / plane, most_in_z));
    return {multiply_directly<ROWS>,
            MULTIPLY_ADDS,
            dim3(cols, slices, down),
            0,
            down * ROWS,
            cols,
            slices * direct_batch(ROWS),
            true,
            false};
}

/* Those that suit a product, whatever the GPU. Some come twice. */
static std::vector<Variant> variants_for(const Gemm &p) {
    const Window<const ksweep_value> a = {p.a, p.lda, (int)p.m, (int)p.k};
    const Window<const ksweep_value> b = {p.b, p.ldb, (int)p.k, (int)p.n};
    std::vector<Variant> variants;
    for (const Variant &variant : pipelined_variants)
        if (!variant.aligned || (a.in_packs() && b.in_packs()))
            variants.push_back(variant);
    if (std::min(p.m, p.n) > 8 && p.m * p.n > 4096)
        return variants;
    for (int cols : {8, 32, 128})
        for (int slices : {1, 4, 32, 128, 1024}) {
            variants.push_back(direct<1>(p, cols, slices));
            if (p.m > 1)
                variants.push_back(direct<4>(p, cols, slices));
        }
    return variants;
}
