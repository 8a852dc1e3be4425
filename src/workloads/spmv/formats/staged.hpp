/* For a large unstructured mesh: neighbouring rows use the same few parts of x, but in no order.
 *
 * A stage is a block's rows. It copies the sectors of x that they use to shared memory, where a
 * column needs only 16 bits and any order is quick. So its rows can be sorted by length, which
 * leaves little padding in each warp's 32. */
#pragma once

#include "workloads/spmv/formats/dictionary.h"

#include <algorithm>
#include <numeric>
#include <utility>

enum {
    STAGE_ROWS = 256,
    STAGE_WARPS = STAGE_ROWS / 32,
    SECTOR_VALUES = 32 / sizeof(ksweep_value),
    MOST_SECTORS = 1024,
    LONGEST_STAGED = 512
};

struct alignas(16) StageWarp {
    uint32_t first_step, first_quad; /* in rows of 32 values, and of 32 times 4 places */
    uint32_t first_sector;           /* this and the rest are the same for a stage's warps */
    uint16_t sectors, width;
};

struct Staged {
    int32_t count, most_sectors;
    const StageWarp *warps;
    const int32_t *rows;        /* by thread, or -1 */
    const int32_t *sectors;     /* their first columns */
    const uint16_t *places;     /* [quad][lane][4] in shared memory, whose sector 0 holds zeros */
    const uint8_t *codes;       /* the same, or NULL */
    const ksweep_value *values; /* [step][lane], or the dictionary */
};

/* A set of sectors, which keeps the place of each. */
struct SectorSet {
    enum { SLOTS = 4 * MOST_SECTORS };
    int32_t count, sectors[MOST_SECTORS + 1];
    uint16_t places[SLOTS];

    uint16_t &place_of(int32_t sector) {
        uint32_t slot = ((uint32_t)sector * 0x9e3779b1U >> 16) % SLOTS;
        while (places[slot] && sectors[places[slot] - 1] != sector)
            slot = (slot + 1) % SLOTS;
        return places[slot];
    }

    /* Stops once there are too many. They end in ascending order. */
    SectorSet(const ksweep_spmv *problem, int32_t first, int32_t end)
        : count(0), sectors(), places() {
        for (int32_t i = first; i < end && count <= MOST_SECTORS; i++)
            add(problem->host.columns[i] / SECTOR_VALUES);
        std::sort(sectors, sectors + count);
        std::fill_n(places, SLOTS, 0);
        for (int32_t all = std::exchange(count, 0); count < all;)
            add(sectors[count]);
    }

    void add(int32_t sector) {
        uint16_t &place = place_of(sector);
        if (!place) {
            sectors[count++] = sector;
            place = (uint16_t)count;
        }
    }
};

static inline int32_t stage_end(const ksweep_spmv *problem, int64_t stage) {
    return (int32_t)std::min<int64_t>((stage + 1) * STAGE_ROWS, problem->rows);
}

/* Sorts the stage's rows, and returns its entries, or 0 where it does not suit. */
static inline int32_t stage_survey(const ksweep_spmv *problem, int32_t stage, int32_t *rows,
                                   StageWarp *warps) {
    const int32_t first = stage * STAGE_ROWS, end = stage_end(problem, stage),
                  *row_start = problem->host.row_start, entries = row_start[end] - row_start[first];
    for (int32_t r = 0; r < STAGE_ROWS; r++)
        rows[r] = r < end - first ? first + r : -1;
    std::stable_sort(rows, rows + (end - first), [&](int32_t a, int32_t b) {
        return row_length(problem, a) > row_length(problem, b);
    });
    if (row_length(problem, rows[0]) > LONGEST_STAGED)
        return 0;
    const SectorSet set(problem, row_start[first], row_start[end]);
    int32_t slots = 0;
    for (int32_t w = 0; w < STAGE_WARPS; w++) {
        int32_t width = rows[w * 32] < 0 ? 0 : row_length(problem, rows[w * 32]);
        warps[w] = {0, 0, 0, (uint16_t)set.count, (uint16_t)width};
        slots += 32 * width;
    }
    bool dense = set.count <= MOST_SECTORS && 2 * set.count <= entries && slots <= 1.4 * entries;
    return dense || (end == problem->rows && set.count <= MOST_SECTORS) ? entries : 0;
}

static inline void stage_encode(const ksweep_spmv *problem, const Dictionary *dictionary,
                                int32_t stage, const Staged &staged) {
    const int32_t *rows = staged.rows + (size_t)stage * STAGE_ROWS,
                  *row_start = problem->host.row_start, original = rows[0] / STAGE_ROWS;
    const StageWarp *warps = staged.warps + (size_t)stage * STAGE_WARPS;
    SectorSet set(problem, row_start[original * STAGE_ROWS],
                  row_start[stage_end(problem, original)]);
    for (int32_t s = 0; s < set.count; s++)
        ((int32_t *)staged.sectors)[warps->first_sector + s] = set.sectors[s] * SECTOR_VALUES;
    for (int32_t r = 0; r < STAGE_ROWS && rows[r] >= 0; r++)
        for (int32_t k = 0, i = row_start[rows[r]]; i < row_start[rows[r] + 1]; k++, i++) {
            const size_t at =
                (((size_t)warps[r / 32].first_quad + k / 4) * 32 + r % 32) * 4 + k % 4;
            const int32_t column = problem->host.columns[i];
            ((uint16_t *)staged.places)[at] =
                (uint16_t)(set.place_of(column / SECTOR_VALUES) * SECTOR_VALUES +
                           column % SECTOR_VALUES);
            if (staged.codes)
                ((uint8_t *)staged.codes)[at] =
                    dictionary_code(dictionary, &problem->host.values[i]);
            else
                ((ksweep_value *)
                     staged.values)[((size_t)warps[r / 32].first_step + k) * 32 + r % 32] =
                    problem->host.values[i];
        }
}

/* Takes the rows that suit it, unless they hold under `least` entries, and marks them as `taken`.
 * The result is uploaded. */
static inline Staged format_staged(ksweep_context *context, const ksweep_spmv *problem,
                                   const Dictionary *dictionary, int64_t least, bool *taken) {
    const int32_t all = (problem->rows - 1) / STAGE_ROWS + 1;
    int32_t *rows = FORMAT_ARRAY(context, int32_t, (size_t)all * STAGE_ROWS),
            *entries = FORMAT_ARRAY(context, int32_t, all);
    StageWarp *warps = FORMAT_ARRAY(context, StageWarp, (size_t)all * STAGE_WARPS);
#pragma omp parallel for schedule(dynamic, 16)
    for (int64_t stage = 0; stage < all; stage++)
        entries[stage] = stage_survey(problem, (int32_t)stage, rows + stage * STAGE_ROWS,
                                      warps + stage * STAGE_WARPS);
    Staged staged = {0, 0, warps, rows, NULL, NULL, NULL, dictionary->values};
    if (std::accumulate(entries, entries + all, int64_t(0)) < std::max<int64_t>(least, 1))
        return staged;

    uint32_t steps = 0, quads = 0, sectors = 0;
    for (int64_t stage = 0, kept = 0; stage < all; stage++) {
        if (!entries[stage])
            continue;
        std::fill(taken + stage * STAGE_ROWS, taken + stage_end(problem, stage), true);
        memmove(rows + kept * STAGE_ROWS, rows + stage * STAGE_ROWS, STAGE_ROWS * sizeof *rows);
        for (int32_t w = 0; w < STAGE_WARPS; w++) {
            const StageWarp warp = warps[stage * STAGE_WARPS + w];
            warps[kept * STAGE_WARPS + w] = {steps, quads, sectors, warp.sectors, warp.width};
            steps += warp.width;
            quads += (warp.width + 3) / 4;
        }
        sectors += warps[kept * STAGE_WARPS].sectors;
        staged.most_sectors =
            std::max<int32_t>(staged.most_sectors, warps[kept * STAGE_WARPS].sectors);
        staged.count = (int32_t)++kept;
    }
    const size_t places = (size_t)quads * 32 * 4,
                 values = dictionary->count ? dictionary->count : (size_t)steps * 32;
    staged.sectors = FORMAT_ARRAY(context, int32_t, sectors);
    staged.places = FORMAT_ARRAY(context, uint16_t, places);
    if (dictionary->count)
        staged.codes = FORMAT_ARRAY(context, uint8_t, places);
    else
        staged.values = FORMAT_ARRAY(context, ksweep_value, values);
#pragma omp parallel for schedule(dynamic, 16)
    for (int32_t stage = 0; stage < staged.count; stage++)
        stage_encode(problem, dictionary, stage, staged);
    FORMAT_UPLOAD(context, staged.warps, (size_t)staged.count * STAGE_WARPS);
    FORMAT_UPLOAD(context, staged.rows, (size_t)staged.count * STAGE_ROWS);
    FORMAT_UPLOAD(context, staged.sectors, sectors);
    FORMAT_UPLOAD(context, staged.places, places);
    FORMAT_UPLOAD(context, staged.codes, places);
    FORMAT_UPLOAD(context, staged.values, values);
    return staged;
}
