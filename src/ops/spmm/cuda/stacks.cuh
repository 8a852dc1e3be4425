/* Merges each STACK rows into one with the union of their columns, so that they share their loads
 * of X. That pays where they have nearly the same columns, as the unknowns of a node in space do.
 */
#pragma once

#include "ops/cuda/workshop.cuh"
#include "ops/spmm/cuda/tiles.h"

/* The merged matrix has no values. For each of its entries, it lists those of the rows instead. */
struct Stacked {
    Csr csr;
    const int32_t *entries; /* or NULL, where the rows are not merged */
};

/* A thread merges a stack, which must not take long. */
enum { LONGEST_STACKED = 2048 };

/* Counts a stack's columns; or with `columns`, writes them. */
static __global__ void merge_stacks(Csr a, uint32_t *starts, uint32_t *too_long, int32_t *columns,
                                    int32_t *entries) {
    const int64_t stack = work_item();
    if (stack * STACK >= a.rows)
        return;
    int32_t next[STACK], ends[STACK];
    for (int i = 0; i < STACK; i++) {
        next[i] = a.row_start[min(stack * STACK + i, (int64_t)a.rows)];
        ends[i] = a.row_start[min(stack * STACK + i + 1, (int64_t)a.rows)];
    }
    if (ends[STACK - 1] - next[0] > LONGEST_STACKED) {
        *too_long = 1;
        return;
    }
    size_t place = columns ? starts[stack] : 0;
    for (;; place++) {
        int32_t own[STACK], least = INT32_MAX, lacking = 0;
        for (int i = 0; i < STACK; i++) {
            own[i] = next[i] < ends[i] ? a.columns[next[i]] : INT32_MAX;
            least = min(least, own[i]);
        }
        if (least == INT32_MAX)
            break;
        for (int i = 0; i < STACK; i++) {
            if (columns)
                entries[place * STACK + i] = own[i] == least ? next[i] : 0;
            lacking |= own[i] == least ? 0 : FIRST_LACKS << i;
            next[i] += own[i] == least;
        }
        if (columns)
            columns[place] = least | lacking;
    }
    if (!columns)
        starts[stack] = (uint32_t)place;
}

/* `wish` is 0, 1 or CHOOSE. Unmerged, each entry takes a load of X. Merged, each column takes one,
 * and STACK values, whether or not the rows have them. */
static Stacked stack_rows(Workshop &shop, const Csr &a, int32_t wish) {
    enum { SHORTEST_MEAN = 12 };
    const double most_columns = 0.5; /* for each entry */
    if (!wish || a.cols > FIRST_LACKS || (wish == CHOOSE && a.nnz / a.rows < SHORTEST_MEAN))
        return {a, nullptr};
    const int32_t stacks = (int32_t)blocks_for(a.rows, STACK);
    uint32_t *starts = shop.borrow<uint32_t>(stacks + 2), *too_long = starts + stacks + 1;
    shop.for_each(stacks, merge_stacks, a, starts, too_long, nullptr, nullptr);
    const uint32_t count = total_of_sizes(shop, starts, stacks);
    if ((wish == CHOOSE && count > most_columns * a.nnz) || shop.fetch(too_long))
        return {a, nullptr};
    int32_t *columns = shop.borrow<int32_t>(count);
    int32_t *entries = shop.borrow<int32_t>((size_t)count * STACK);
    shop.for_each(stacks, merge_stacks, a, starts, too_long, columns, entries);
    return {{stacks, a.cols, (int32_t)count, (const int32_t *)starts, columns, nullptr}, entries};
}
