/* A block sorts the few thousand pairs between two splitters.
 *
 * So narrow a range is filled about evenly, so a key's value says nearly where it goes. Keys are
 * counted into more slots than there are keys, and laid out slot by slot. Each then finds its rank
 * by looking at a few neighbours. Where different keys crowd in a slot all the same, each such
 * slot is spread out in the same way, all of them at once, until none is left. */
#pragma once

#include "ops/sort/cuda/pairs.cuh"

#include <type_traits>

enum {
    /* Keys, and slots, for each thread. An odd multiple of 4, so that wide loads miss each other.
     */
    BUCKET_ITEMS = sizeof(Key) == 4 ? 20 : 12,
    MOST_BUCKET_THREADS = 1024,
    CROWD = 32, /* keys in a slot; a power of two */
    NEAR = 2,   /* neighbours on either side that every key looks at */
};

/* The block's dynamic shared memory. */
struct Bucket {
    enum { MARGIN = CROWD };

    /* A count, and then that above where the slot starts. The first WARP are idle: they take the
     * items that a thread lacks, which spares a branch. In the end the payloads lie here. */
    uint32_t *slots;
    Key *keys; /* with a margin at either end */

    static __host__ __device__ uint32_t slots_bytes(uint32_t threads, uint32_t payload_bytes) {
        const uint32_t each = payload_bytes > sizeof(uint32_t) ? payload_bytes : sizeof(uint32_t);
        return threads * BUCKET_ITEMS * each + WARP * sizeof(uint32_t);
    }
    static size_t bytes(uint32_t threads, uint32_t payload_bytes) {
        return slots_bytes(threads, payload_bytes) +
               (threads * BUCKET_ITEMS + 2 * MARGIN) * sizeof(Key);
    }
    __device__ explicit Bucket(uint32_t payload_bytes)
        : slots((uint32_t *)shared_memory),
          keys((Key *)((char *)shared_memory + slots_bytes(blockDim.x, payload_bytes)) + MARGIN) {}
    __device__ uint4 *own_slots() const {
        return (uint4 *)(slots + WARP + threadIdx.x * BUCKET_ITEMS);
    }
};

/* A thread's part of the bucket. Each warp holds one stretch of it. */
struct Items {
    enum { GROUP = 4 };

    Key keys[BUCKET_ITEMS];
    uint32_t places[BUCKET_ITEMS]; /* a slot, and above it the key's rank there */
    uint32_t first;                /* item i is pair first + i * WARP */
    int own;

    __device__ explicit Items(uint32_t count) {
        const int most = (int)((count + GROUP * blockDim.x - 1) / (GROUP * blockDim.x)) * GROUP;
        first = threadIdx.x / WARP * WARP * most + threadIdx.x % WARP;
        own = min(((int)(count - first) + WARP - 1) / WARP, most);
    }

    /* Calls `use` with the index of each item, and perhaps a few more: no branch parts a group. */
    template <typename Use> __device__ void for_about_each(Use use) {
#pragma unroll
        for (int group = 0; group < BUCKET_ITEMS; group += GROUP)
            if (group < own) {
#pragma unroll
                for (int i = group; i < group + GROUP; i++)
                    use(i);
            }
    }
    __device__ uint32_t slot_or_idle(int i, uint32_t slot) const {
        return i < own ? WARP + slot : threadIdx.x % WARP;
    }
};

/* Where a bucket's keys lie. Between floating-point keys of opposite sign are all the tiny numbers,
 * which hardly any input has, so a gap around the middle of all keys is left out. */
struct Range {
    Key least, most, gap;
};

/* For a whole block. */
static __device__ Range measure_range(Items &items) {
    enum { LEAST, MOST_FLIPPED, NEAREST, MEASURES };
    __shared__ Key of_warps[MEASURES][WARP];
    Key measures[MEASURES] = {GREATEST, GREATEST, GREATEST};
    items.for_about_each([&](int i) {
        const Key key = i < items.own ? items.keys[i] : items.keys[0];
        const Key from_middle = key >= TOP_BIT ? key - TOP_BIT : TOP_BIT - 1 - key;
        measures[LEAST] = min(measures[LEAST], key);
        measures[MOST_FLIPPED] = min(measures[MOST_FLIPPED], ~key);
        measures[NEAREST] = min(measures[NEAREST], from_middle);
    });
    const auto take_least_of_warp = [&] {
#pragma unroll 1
        for (int distance = WARP / 2; distance; distance /= 2)
            for (Key &measure : measures)
                measure = min(measure, __shfl_xor_sync(~0U, measure, distance));
    };
    const unsigned lane = threadIdx.x % WARP;
    take_least_of_warp();
    for (int m = 0; m < MEASURES && !lane; m++)
        of_warps[m][threadIdx.x / WARP] = measures[m];
    __syncthreads();
    for (int m = 0; m < MEASURES; m++)
        measures[m] = lane < blockDim.x / WARP ? of_warps[m][lane] : GREATEST;
    take_least_of_warp();
    const Key least = measures[LEAST], most = ~measures[MOST_FLIPPED];
    return {least, most, least < TOP_BIT && most >= TOP_BIT ? 2 * measures[NEAREST] : 0};
}

/* Gives each key a slot, in their order. */
struct Spread {
    Key least, gap;
    int shift; /* that brings the widest distance from the least key to the top of a Key */
    uint32_t scale;
    bool exact; /* no two different keys share a slot */

    __device__ Spread(Range range, uint32_t slots) : least(range.least), gap(range.gap) {
        const Key width = (range.most - range.least - range.gap) | 1;
        shift = sizeof(Key) == 4 ? __clz((int)width) : __clzll((int64_t)width);
        exact = width < slots;
        const float top = (float)(uint32_t)(width << shift >> (KEY_BITS - 32));
        scale = exact ? 1U << (KEY_BITS - shift)
                      : (uint32_t)__fdividef((float)slots, top * 0x1p-32F) - 1;
    }
    __device__ uint32_t slot_of(Key key) const {
        const Key distance = key - least - (key >= TOP_BIT ? gap : 0);
        return __umulhi((uint32_t)(distance << shift >> (KEY_BITS - 32)), scale);
    }
};

/* For each WARP places, the most keys in any slot about there that needs a longer look. */
static __shared__ uint32_t reaches[MOST_BUCKET_THREADS * BUCKET_ITEMS / WARP];

/* For a whole block: ranks each item in its slot, and finds where the slots start. Only some
 * threads' slots are `used`. Returns whether any holds a crowd. */
static __device__ bool count_items(const Bucket &bucket, bool used, bool exact, Items &items) {
    uint4 *own = bucket.own_slots();
    for (int i = 0; i < BUCKET_ITEMS / 4 && used; i++)
        own[i] = {0, 0, 0, 0};
    if (threadIdx.x < WARP)
        bucket.slots[threadIdx.x] = 0;
    __syncthreads();
    items.for_about_each(
        [&](int i) { items.places[i] += atomicAdd(bucket.slots + items.places[i], 1U) << 16; });
    __syncthreads();

    uint32_t sum = 0, longest = 0;
    for (int i = 0; i < BUCKET_ITEMS / 4 && used; i++) {
        const uint4 counts = own[i];
        sum += counts.x + counts.y + counts.z + counts.w;
        longest = max(max(max(longest, counts.x), counts.y), max(counts.z, counts.w));
    }
    const bool crowded = longest >= CROWD && !exact;
    if (crowded) {
        longest = 0;
#pragma unroll 1
        for (const uint32_t *count = (uint32_t *)own; count < (uint32_t *)own + BUCKET_ITEMS;
             count++)
            longest = max(longest, *count < CROWD ? *count : 0);
    }
    uint32_t start = sum_before(sum);
#pragma unroll 1
    for (uint32_t row = start / WARP; longest > NEAR + 1 && !exact && row * WARP < start + sum;
         row++)
        atomicMax(reaches + row, longest);
    const auto with_start = [&](uint32_t count) {
        const uint32_t slot = (count << 16) + start;
        start += count;
        return slot;
    };
    for (int i = 0; i < BUCKET_ITEMS / 4 && used; i++) {
        const uint4 counts = own[i];
        own[i] = {with_start(counts.x), with_start(counts.y), with_start(counts.z),
                  with_start(counts.w)};
    }
    return __syncthreads_or(crowded);
}

/* What an item's slot says of it. */
struct Seat {
    uint32_t start, count, place;

    __device__ Seat(const Bucket &bucket, uint32_t slot_and_rank) {
        const uint32_t slot = bucket.slots[(uint16_t)slot_and_rank];
        start = (uint16_t)slot;
        count = slot >> 16;
        place = start + (slot_and_rank >> 16);
    }
};

/* For a whole block. Returns false if each crowd is of equal keys, which need no order. Otherwise
 * gives all items new slots. A crowd gets as many as it has keys. One of those keys is its pivot,
 * and has the middle slot; the others go to either side, by their distance from it. */
static __device__ bool split_crowds(const Bucket &bucket, uint32_t round, Items &items) {
    /* The greatest such distance, as a float's bits, by the start of its crowd. */
    __shared__ uint32_t radii[MOST_BUCKET_THREADS * BUCKET_ITEMS / CROWD];
    const auto pivot_of = [&, noise = noise_of(round)](const Seat &seat) {
        return bucket.keys[seat.start + __umulhi(noise, seat.count)];
    };
    const auto distance_between = [](Key a, Key b) { return (float)(a < b ? b - a : a - b); };
    if (threadIdx.x * CROWD < blockDim.x * BUCKET_ITEMS)
        radii[threadIdx.x] = 0;
    items.for_about_each([&](int i) {
        const Seat seat(bucket, items.places[i]);
        if (seat.count >= CROWD)
            bucket.keys[seat.place] = items.keys[i];
    });
    __syncthreads();
    bool mixed = false;
    items.for_about_each([&](int i) {
        const Seat seat(bucket, items.places[i]);
        if (seat.count < CROWD)
            return;
        const Key pivot = pivot_of(seat);
        if (items.keys[i] == pivot)
            return;
        atomicMax(radii + seat.start / CROWD,
                  __float_as_uint(distance_between(items.keys[i], pivot)));
        mixed = true;
    });
    if (!__syncthreads_or(mixed))
        return false;
    items.for_about_each([&](int i) {
        const Seat seat(bucket, items.places[i]);
        uint32_t slot = seat.start;
        if (seat.count >= CROWD) {
            const Key key = items.keys[i], pivot = pivot_of(seat);
            const uint32_t half = (seat.count - 1) / 2;
            const float scale = __fdividef(half - 1, __uint_as_float(radii[seat.start / CROWD]));
            const uint32_t away = 1 + (uint32_t)(distance_between(key, pivot) * scale);
            slot += half + (key > pivot ? away : 0) - (key < pivot ? away : 0);
        }
        items.places[i] = items.slot_or_idle(i, slot);
    });
    __syncthreads();
    return true;
}

/* For a whole block, once the keys lie slot by slot. A Payload of void means none. */
template <typename Payload>
static __device__ void write_ranked(const Bucket &bucket, uint32_t count, Order order, Pairs to) {
    const uint32_t *reach = reaches + threadIdx.x / WARP;
#pragma unroll 1
    for (uint32_t at = threadIdx.x; at < count; at += blockDim.x, reach += blockDim.x / WARP) {
        const Key *own = bucket.keys + at, key = *own;
        uint32_t rank = at;
        const auto look = [&](int distance) {
            if (own[distance] < key)
                rank++;
            if (own[-distance] > key)
                rank--;
        };
        const int end = (int)*reach;
#pragma unroll
        for (int distance = 1; distance <= NEAR; distance++)
            look(distance);
#pragma unroll 1
        for (int distance = NEAR + 1; distance < end; distance++)
            look(distance);
        to.keys[rank] = order.decode(key);
        if constexpr (!std::is_void_v<Payload>)
            ((Payload *)to.payloads)[rank] = ((const Payload *)bucket.slots)[at];
    }
}

/* For a whole block, with room for `count` pairs. It reads a few keys past them. Where `bounded` is
 * false, `range` is unknown. `find_output` is called after a barrier, and returns where the sorted
 * pairs go. */
template <typename FindOutput>
static __device__ void sort_bucket(const Pairs &from, uint32_t count, Range range, bool bounded,
                                   Order order, FindOutput find_output) {
    const Bucket bucket(from.payload_bytes);
    Items items(count);
    const Key *own_keys = from.keys + items.first;
    items.for_about_each([&](int i) { items.keys[i] = own_keys[i * WARP]; });
    prefetch_payloads(from, count);
    if (threadIdx.x * WARP < count)
        reaches[threadIdx.x] = 0;
    if (threadIdx.x < Bucket::MARGIN) {
        bucket.keys[-1 - (int)threadIdx.x] = 0;
        bucket.keys[count + threadIdx.x] = GREATEST;
    }
    if (!bounded || (range.least < TOP_BIT && range.most >= TOP_BIT))
        range = measure_range(items);
    const uint32_t threads_with_slots = min(count / (BUCKET_ITEMS / 2) + 1, blockDim.x);
    const Spread spread(range, threads_with_slots * BUCKET_ITEMS);
    items.for_about_each(
        [&](int i) { items.places[i] = items.slot_or_idle(i, spread.slot_of(items.keys[i])); });
    uint32_t round = 0;
    while (count_items(bucket, threadIdx.x < threads_with_slots, spread.exact, items))
        if (!split_crowds(bucket, round++, items))
            break;

    items.for_about_each([&](int i) {
        items.places[i] = Seat(bucket, items.places[i]).place;
        if (i < items.own)
            bucket.keys[items.places[i]] = items.keys[i];
    });
    __syncthreads();
    const Pairs to = find_output();
    if (!from.payload_bytes)
        write_ranked<void>(bucket, count, order, to);
    with_payload_type(from, [&](auto type) {
        using Payload = decltype(type);
        const Payload *own = (const Payload *)from.payloads + items.first;
        items.for_about_each([&](int i) {
            start_copy((Payload *)bucket.slots + items.places[i], own + i * WARP, i < items.own);
        });
        await_copies();
        __syncthreads();
        write_ranked<Payload>(bucket, count, order, to);
    });
}
