/* An order for the rows of a square matrix in which neighbours use the same rows of X.
 *
 * Each row starts as a cluster. At each level, every cluster draws a random number and finds the
 * least among its own and its neighbours'. Those that found the same one merge. A cluster is named
 * after its first row, and a stable sort by that name keeps the clusters below it together. So the
 * order is compact at every scale, as a space-filling curve is, and follows the caller's above. */
#pragma once

#include "base/random.h"
#include "ops/spmm/cuda/sort.cuh"

/* Of a longer row, only some entries count. */
enum { NEIGHBOURS_SEEN = 24 };

struct Clusters {
    uint32_t *of_row;
    unsigned long long *leader; /* by cluster: a random number, and below it whose that is */
    uint32_t *first_follower;   /* by leader */
};

static __device__ inline unsigned long long draw(uint32_t cluster, int level) {
    return random_at(level, cluster) << 32 | cluster;
}

static __global__ void start_clusters(int32_t rows, uint32_t *of_row, Pair *order) {
    const int64_t row = work_item();
    if (row >= rows)
        return;
    of_row[row] = (uint32_t)row;
    order[row].item = (uint32_t)row;
}

static __global__ void find_leaders(Csr a, Clusters clusters, int level) {
    const int64_t row = work_item();
    if (row >= a.rows)
        return;
    const uint32_t own = clusters.of_row[row];
    const int32_t step = a.length(row) / NEIGHBOURS_SEEN + 1;
    unsigned long long least = draw(own, level);
    for (int64_t i = a.row_start[row]; i < a.row_start[row + 1]; i += step)
        least = min(least, draw(clusters.of_row[a.columns[i]], level));
    if (least < *(volatile unsigned long long *)&clusters.leader[own])
        atomicMin(&clusters.leader[own], least);
}

static __global__ void find_first_followers(int32_t rows, Clusters clusters) {
    const int64_t row = work_item();
    if (row < rows && clusters.of_row[row] == row)
        atomicMin(&clusters.first_follower[(uint32_t)clusters.leader[row]], (uint32_t)row);
}

static __global__ void merge_clusters(int32_t rows, Clusters clusters, Pair *order) {
    if (work_item() >= rows)
        return;
    Pair &pair = order[work_item()];
    uint32_t &cluster = clusters.of_row[pair.item];
    pair.key = cluster = clusters.first_follower[(uint32_t)clusters.leader[cluster]];
}

static __global__ void invert_order(int32_t rows, const Pair *order, uint32_t *ranks) {
    if (work_item() < rows)
        ranks[order[work_item()].item] = (uint32_t)work_item();
}

/* Returns each row's place. */
static const uint32_t *rank_by_clusters(Workshop &shop, const Csr &a) {
    enum { LEVELS = 6 };
    const Clusters clusters = {shop.borrow<uint32_t>(a.rows),
                               shop.borrow<unsigned long long>(a.rows),
                               shop.borrow<uint32_t>(a.rows)};
    Sorter order(shop, a.rows);
    shop.for_each(a.rows, start_clusters, a.rows, clusters.of_row, order.pairs);
    for (int level = 0; level < LEVELS; level++) {
        cudaMemsetAsync(clusters.leader, 0xff, a.rows * sizeof *clusters.leader, shop.stream);
        cudaMemsetAsync(clusters.first_follower, 0xff, a.rows * sizeof(uint32_t), shop.stream);
        shop.for_each(a.rows, find_leaders, a, clusters, level);
        shop.for_each(a.rows, find_first_followers, a.rows, clusters);
        shop.for_each(a.rows, merge_clusters, a.rows, clusters, order.pairs);
        order.sort(shop, a.rows - 1);
    }
    shop.for_each(a.rows, invert_order, a.rows, order.pairs, clusters.of_row);
    return clusters.of_row;
}

enum { WINDOW_ROWS = 512, WINDOWS = 32, ENTRIES_SEEN = 128 };

struct Usage {
    uint32_t entries, columns;
};

/* `seen` has a word for each column, with a bit for each window. */
static __global__ void count_columns(Csr a, const uint32_t *ranks, uint32_t *seen, Usage *usage) {
    const int64_t row = work_item();
    if (row >= a.rows)
        return;
    const uint32_t rank = ranks ? ranks[row] : row,
                   apart = max(blocks_for(a.rows, WINDOWS), (unsigned)WINDOW_ROWS);
    if (rank % apart >= WINDOW_ROWS)
        return;
    const uint32_t bit = 1U << rank / apart, entries = min(a.length(row), (int32_t)ENTRIES_SEEN);
    uint32_t columns = 0;
    for (uint32_t i = 0; i < entries; i++)
        columns += !(atomicOr(&seen[a.columns[a.row_start[row] + i]], bit) & bit);
    atomicAdd(&usage->entries, entries);
    atomicAdd(&usage->columns, columns);
}

/* The distinct columns of neighbouring rows for each of their entries, in a sample. */
static double scatter_of(Workshop &shop, const Csr &a, const uint32_t *ranks) {
    Usage *counted = shop.borrow<Usage>(1);
    shop.for_each(a.rows, count_columns, a, ranks, shop.borrow<uint32_t>(a.cols), counted);
    const Usage usage = shop.fetch(counted);
    return (double)usage.columns / std::max(usage.entries, 1U);
}

/* Each row's place, or NULL for the order that they have. Clusters scatter the rows of Y, and were
 * no better than any order that a mesher or a person had made. So they are for rows in no order. */
static const uint32_t *choose_ranks(Workshop &shop, const Csr &a, int32_t wish) {
    enum { LEAST_ENTRIES = 100000 };
    if (a.rows != a.cols || wish == 0)
        return nullptr;
    if (wish == 1)
        return rank_by_clusters(shop, a);
    const double given = a.nnz < LEAST_ENTRIES ? 0 : scatter_of(shop, a, nullptr);
    if (given < 0.55)
        return nullptr;
    const uint32_t *ranks = rank_by_clusters(shop, a);
    return scatter_of(shop, a, ranks) < 0.7 * given ? ranks : nullptr;
}
