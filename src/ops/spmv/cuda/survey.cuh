/* The statistics that choose a layout, and the matrix's distinct values where they are few. */
#pragma once

#include "ops/cuda/workshop.cuh"

enum { BYTE_CODES = 256, MOST_CODES = 4096, CODE_SLOTS = 4 * MOST_CODES };
enum { VALUE_WORDS = sizeof(ksweep_value) / sizeof(uint32_t) };

static __device__ inline uint32_t mixed(uint32_t bits) {
    bits = (bits ^ bits >> 16) * 0x9e3779b1U;
    return (bits ^ bits >> 15) * 0x85ebca6bU;
}

/* By their bits, so the two zeros stay apart. */
static __device__ inline bool same_value(const ksweep_value *a, const ksweep_value *b) {
    bool same = true;
    for (int word = 0; word < VALUE_WORDS; word++)
        same &= ((const uint32_t *)a)[word] == ((const uint32_t *)b)[word];
    return same;
}

static __device__ inline uint32_t first_code_slot(const ksweep_value *value) {
    uint32_t hash = 0;
    for (int word = 0; word < VALUE_WORDS; word++)
        hash = mixed(hash + ((const uint32_t *)value)[word]);
    return (hash >> 16) % CODE_SLOTS;
}

/* A hash table of values. A slot names the first entry that brought its value, plus 1. */
struct CodeSlot {
    int32_t entry, code;
};

struct Codebook {
    int32_t count; /* 0 where there are too many */
    CodeSlot *slots;
    ksweep_value *values; /* by code */

    __device__ int32_t code_of(const Csr &a, int32_t entry) const {
        uint32_t slot = first_code_slot(&a.values[entry]);
        while (!same_value(&a.values[slots[slot].entry - 1], &a.values[entry]))
            slot = (slot + 1) % CODE_SLOTS;
        return slots[slot].code;
    }
};

static bool has_byte_codes(const Codebook &book) {
    return book.count && book.count <= BYTE_CODES;
}

struct Counts {
    int32_t values, longest_row, sectors;
    bool beyond_float;
};

/* Returns false once there are too many. */
static __device__ bool enter_value(const Csr &a, int32_t entry, const Codebook &book,
                                   int32_t *count) {
    enum { MOST_PROBES = 128 };
    const uint32_t first = first_code_slot(&a.values[entry]);
    for (uint32_t probe = 0; probe < MOST_PROBES; probe++) {
        CodeSlot *slot = &book.slots[(first + probe) % CODE_SLOTS];
        int32_t held = slot->entry;
        if (!held)
            held = atomicCAS(&slot->entry, 0, entry + 1);
        if (!held) {
            const int32_t code = slot->code = atomicAdd(count, 1);
            if (code < MOST_CODES)
                book.values[code] = a.values[entry];
            return code < MOST_CODES;
        }
        if (same_value(&a.values[held - 1], &a.values[entry]))
            return true;
    }
    atomicMax(count, (int32_t)MOST_CODES + 1);
    return false;
}

static __global__ void collect_values(Csr a, int64_t stride, Codebook book, Counts *counts) {
    if (counts->values > MOST_CODES)
        return;
    const int64_t step = stride * gridDim.x * WORK_BLOCK;
    for (int64_t entry = work_item() * stride; entry < a.nnz; entry += step)
        if (!enter_value(a, (int32_t)entry, book, &counts->values))
            return;
}

static __global__ void find_beyond_float(Csr a, Counts *counts) {
    for (int64_t entry = work_item(); entry < a.nnz; entry += (int64_t)gridDim.x * WORK_BLOCK)
        if (a.values[entry] != ksweep_value((float)part_of(a.values[entry], 0))) {
            counts->beyond_float = true;
            return;
        }
}

static __global__ void find_longest_row(Csr a, Counts *counts) {
    const int32_t length = most_of_lanes(work_item() < a.rows ? a.length(work_item()) : 0);
    if (threadIdx.x % WARP == 0 && length > counts->longest_row)
        atomicMax(&counts->longest_row, length);
}

/* Enters a key, which is not negative, in a zeroed hash table that is never full. Returns its slot,
 * and tells the one thread that brought it. */
template <int SLOTS> static __device__ int enter_key(int32_t *table, int32_t key, bool *brought) {
    for (uint32_t slot = mixed(key) >> 16;; slot++) {
        const int32_t held = atomicCAS(&table[slot % SLOTS], 0, key + 1);
        *brought = !held;
        if (!held || held == key + 1)
            return (int)(slot % SLOTS);
    }
}

enum { SAMPLES = 128, SAMPLE_ENTRIES = 4096, SECTOR_VALUES = 32 / sizeof(ksweep_value) };

static __global__ void count_sectors(Csr a, Counts *counts) {
    __shared__ int32_t table[2 * SAMPLE_ENTRIES];
    for (int slot = (int)threadIdx.x; slot < 2 * SAMPLE_ENTRIES; slot += WORK_BLOCK)
        table[slot] = 0;
    __syncthreads();
    const int64_t first = (int64_t)(a.nnz - SAMPLE_ENTRIES) * (2 * blockIdx.x + 1) / (2 * SAMPLES);
    uint32_t sectors = 0;
    for (int i = (int)threadIdx.x; i < SAMPLE_ENTRIES; i += WORK_BLOCK) {
        bool brought;
        enter_key<2 * SAMPLE_ENTRIES>(table, a.columns[first + i] / SECTOR_VALUES, &brought);
        sectors += brought;
    }
    sectors = total_of_lanes(sectors);
    if (threadIdx.x % WARP == 0)
        atomicAdd(&counts->sectors, (int32_t)sectors);
}

struct Survey {
    Codebook book;
    ksweep_value first_value;
    int32_t longest_row;
    bool all_floats; /* as whole numbers and measured data often are */

    /* The 32-byte sectors of x that neighbouring entries use, for each: 1 where none is shared. */
    double scatter;
};

static Survey survey_matrix(Workshop &shop, const Csr &a) {
    enum { FIRST_LOOK = 2 * MOST_CODES };
    Codebook book = {0, shop.borrow<CodeSlot>(CODE_SLOTS), shop.borrow<ksweep_value>(MOST_CODES)};
    Counts *counting = shop.borrow<Counts>(1);
    /* A sample settles most matrices, and otherwise enters the common values with few atomics. */
    const int64_t stride = a.nnz / FIRST_LOOK | 1;
    shop.for_each(FIRST_LOOK, collect_values, a, stride, book, counting);
    const int32_t threads = std::min(a.nnz, 2048 * shop.processors);
    shop.for_each(threads, collect_values, a, 1, book, counting);
    shop.for_each(threads, find_beyond_float, a, counting);
    shop.for_each(a.rows, find_longest_row, a, counting);
    if (a.nnz >= SAMPLE_ENTRIES)
        shop.for_each(SAMPLES * WORK_BLOCK, count_sectors, a, counting);
    const Counts counts = shop.fetch(counting);
    book.count = counts.values <= MOST_CODES ? counts.values : 0;
    const ksweep_value first_value = book.count == 1 ? shop.fetch(book.values) : ksweep_value(0);
    return {book, first_value, counts.longest_row, !counts.beyond_float,
            (double)counts.sectors / (SAMPLES * SAMPLE_ENTRIES)};
}

/* At the start of an array that has room for `least` values or more. */
static const ksweep_value *keep_distinct_values(Workshop &shop, const Codebook &book,
                                                size_t least = 0) {
    ksweep_value *values = shop.keep<ksweep_value>(std::max<size_t>(book.count, least));
    require(cudaMemcpyAsync(values, book.values, book.count * sizeof *values,
                            cudaMemcpyDeviceToDevice, shop.stream));
    return values;
}
