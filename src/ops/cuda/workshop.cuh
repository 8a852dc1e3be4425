/* What converting a matrix on the GPU takes: memory, launches, prefix sums and searches. */
#pragma once

#include "ops/csr.h"
#include "ops/cuda/arena.cuh"
#include "ops/cuda/lanes.cuh"
#include "ops/cuda/launch.cuh"

enum { WORK_BLOCK = 256 };

static __device__ inline int64_t work_item() {
    return (int64_t)blockIdx.x * WORK_BLOCK + threadIdx.x;
}

/* Its arrays start as zeros. */
struct Workshop {
    Arena &kept;
    Arena scratch;
    cudaStream_t stream;
    int processors = device_attribute(cudaDevAttrMultiProcessorCount);
    int shared_bytes = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);

    explicit Workshop(Arena &memory)
        : kept(memory), scratch(memory.plan), stream(memory.plan->stream) {}

    template <typename Element> Element *allocate(Arena &arena, size_t count, int byte = 0) {
        Element *array = arena.allocate<Element>(count);
        require(cudaMemsetAsync(array, byte, std::max<size_t>(count, 1) * sizeof(Element), stream));
        return array;
    }

    template <typename Element> Element *keep(size_t count) {
        return allocate<Element>(kept, count);
    }

    /* With all bits set. */
    template <typename Element> Element *keep_padding(size_t count) {
        return allocate<Element>(kept, count, 0xff);
    }

    template <typename Element> Element *borrow(size_t count) {
        return allocate<Element>(scratch, count);
    }

    template <typename Element> Element *upload(Arena &arena, const std::vector<Element> &host) {
        Element *array = allocate<Element>(arena, host.size());
        require(cudaMemcpyAsync(array, host.data(), host.size() * sizeof(Element),
                                cudaMemcpyHostToDevice, stream));
        return array;
    }

    template <typename Element> std::vector<Element> download(const Element *array, size_t count) {
        std::vector<Element> host(count);
        require(cudaMemcpyAsync(host.data(), array, count * sizeof(Element), cudaMemcpyDeviceToHost,
                                stream));
        require(cudaStreamSynchronize(stream));
        return host;
    }

    template <typename Element> Element fetch(const Element *element) {
        return download(element, 1)[0];
    }

    template <typename Kernel, typename... Arguments>
    void run(Kernel *kernel, Grid grid, Arguments... arguments) {
        launch({stream, false}, kernel, grid, arguments...);
    }

    /* With a thread for each work_item() below `count`, and for the rest of the last block. */
    template <typename Kernel, typename... Arguments>
    void for_each(int64_t count, Kernel *kernel, Arguments... arguments) {
        run(kernel, {blocks_for(count, WORK_BLOCK), WORK_BLOCK, 0}, arguments...);
    }

    template <typename Kernel> void allow_shared(Kernel *kernel, int bytes) {
        require(cudaFuncSetAttribute((const void *)kernel,
                                     cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    }
};

/* How many of the ascending elements are at most `key`. */
template <typename Element>
static __device__ int64_t count_up_to(const Element *elements, int64_t count, int64_t key) {
    uint32_t low = 0, high = (uint32_t)count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (elements[middle] <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static __device__ inline int32_t row_of_entry(const Csr &a, int64_t entry) {
    return (int32_t)count_up_to(a.row_start + 1, a.rows, entry);
}

/* The row's first entry in that column or a later one, or the row's end. */
static __device__ inline int32_t entry_from(const Csr &a, int64_t row, int64_t column) {
    const int32_t first = a.row_start[row];
    return first + (int32_t)count_up_to(a.columns + first, a.length(row), column - 1);
}

/* Gives every lane of a warp the combination of all their values. */
template <typename Number, typename Combine>
static __device__ Number across_lanes(Number value, Combine combine) {
    for (int distance = WARP / 2; distance; distance /= 2)
        value = combine(value, __shfl_xor_sync(~0U, value, distance));
    return value;
}

static __device__ inline int32_t most_of_lanes(int32_t value) {
    return across_lanes(value, [](int32_t a, int32_t b) { return max(a, b); });
}

static __device__ inline uint32_t total_of_lanes(uint32_t value) {
    return across_lanes(value, [](uint32_t a, uint32_t b) { return a + b; });
}

struct Prefix {
    uint32_t before, total;
};

/* Over all the threads of a block, which it synchronises. */
static __device__ Prefix block_prefix(uint32_t own) {
    __shared__ uint32_t of_warps[WARP];
    const unsigned lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    uint32_t through = own;
    for (unsigned distance = 1; distance < WARP; distance *= 2) {
        const uint32_t below = __shfl_up_sync(~0U, through, (int)distance);
        through += lane >= distance ? below : 0;
    }
    __syncthreads();
    if (lane == WARP - 1)
        of_warps[warp] = through;
    __syncthreads();
    const uint32_t of_warp = lane < blockDim.x / WARP ? of_warps[lane] : 0;
    const uint32_t earlier = total_of_lanes(lane < warp ? of_warp : 0);
    return {earlier + through - own, total_of_lanes(of_warp)};
}

enum { SCAN_ITEMS = 8, SCAN_TILE = SCAN_ITEMS * WORK_BLOCK };

static __global__ void scan_tiles(uint32_t *numbers, int64_t count, uint32_t *totals) {
    const int64_t first = work_item() * SCAN_ITEMS, end = min(first + SCAN_ITEMS, count);
    uint32_t sum = 0;
    for (int64_t i = first; i < end; i++)
        sum += numbers[i];
    Prefix prefix = block_prefix(sum);
    for (int64_t i = first; i < end; i++) {
        const uint32_t own = numbers[i];
        numbers[i] = prefix.before;
        prefix.before += own;
    }
    if (threadIdx.x == 0)
        totals[blockIdx.x] = prefix.total;
}

static __global__ void add_tile_starts(uint32_t *numbers, int64_t count, const uint32_t *starts) {
    if (work_item() < count)
        numbers[work_item()] += starts[work_item() / SCAN_TILE];
}

/* Turns `count` sizes into count + 1 starts, of which the last is their total. */
static void sizes_to_starts(Workshop &shop, uint32_t *numbers, int64_t count) {
    const unsigned tiles = blocks_for(count + 1, SCAN_TILE);
    uint32_t *totals = shop.borrow<uint32_t>(tiles);
    shop.run(scan_tiles, {tiles, WORK_BLOCK, 0}, numbers, count + 1, totals);
    if (tiles == 1)
        return;
    sizes_to_starts(shop, totals, tiles - 1);
    shop.for_each(count + 1, add_tile_starts, numbers, count + 1, totals);
}

/* The same, and waits for the total. */
static uint32_t total_of_sizes(Workshop &shop, uint32_t *numbers, int64_t count) {
    sizes_to_starts(shop, numbers, count);
    return shop.fetch(numbers + count);
}

/* Some of a matrix's rows, in order; or with no list, the first `count`. */
struct Rows {
    int32_t count;
    const int32_t *list;

    __device__ int32_t operator[](int64_t index) const {
        return list ? list[index] : (int32_t)index;
    }
};

static __global__ void list_marked(const uint32_t *starts, int32_t rows, int32_t *list) {
    const int64_t row = work_item();
    if (row < rows && starts[row + 1] > starts[row])
        list[starts[row]] = (int32_t)row;
}

/* `marks` has 1 or 0 for each row, and one element more. It is used up. */
static inline Rows marked_rows(Workshop &shop, uint32_t *marks, int32_t rows) {
    const int32_t count = (int32_t)total_of_sizes(shop, marks, rows);
    if (!count)
        return {};
    int32_t *list = shop.keep<int32_t>(count);
    shop.for_each(rows, list_marked, marks, rows, list);
    return {count, list};
}
