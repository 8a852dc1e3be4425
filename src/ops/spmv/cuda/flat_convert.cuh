/* Makes the layout of flat.cuh.
 *
 * A piece is a row's share of a panel, or without panels the row. The pieces, panel by panel, form
 * one sequence of positions, in which an empty piece takes one. Spans cut that at even steps. */
#pragma once

#include "ops/spmv/cuda/flat.cuh"
#include "ops/spmv/cuda/survey.cuh"

struct Pieces {
    int64_t count;
    int32_t *first_entries; /* -1 for an empty one */
    uint32_t *starts;       /* positions, and the end of the last */
};

static __global__ void measure_pieces(Csr a, Flat flat, Pieces pieces) {
    const int64_t piece = work_item();
    if (piece >= pieces.count)
        return;
    const int32_t row = flat.rows[piece % flat.rows.count];
    int32_t first = a.row_start[row], end = a.row_start[row + 1];
    if (flat.panels > 1) {
        const int64_t column = piece / flat.rows.count * flat.panel_width;
        first = entry_from(a, row, column);
        end = entry_from(a, row, column + flat.panel_width);
    }
    pieces.first_entries[piece] = first < end ? first : -1;
    pieces.starts[piece] = max(end - first, 1);
}

static Pieces find_pieces(Workshop &shop, const Csr &a, const Flat &flat) {
    const int64_t count = (int64_t)flat.rows.count * std::max(flat.panels, 1);
    const Pieces pieces = {count, shop.borrow<int32_t>(count), shop.borrow<uint32_t>(count + 1)};
    shop.for_each(count, measure_pieces, a, flat, pieces);
    sizes_to_starts(shop, pieces.starts, count);
    return pieces;
}

/* How one panel's positions are cut. A cut moves back by up to `slack` to the start of a piece. */
struct Cutting {
    int64_t begin, end, step;
    int32_t slack, first_span;
};

struct Cut {
    int64_t position, piece;
};

static __device__ Cut cut_at(const Pieces &pieces, const Cutting &cutting, int64_t index) {
    const int64_t even = min(cutting.begin + index * cutting.step, cutting.end);
    const int64_t piece = count_up_to(pieces.starts + 1, pieces.count, even);
    const int64_t start = pieces.starts[piece];
    return {even - start <= cutting.slack ? start : even, piece};
}

static __global__ void cut_spans(Flat flat, Pieces pieces, const Cutting *cuttings,
                                 uint32_t *span_starts) {
    const int64_t number = work_item();
    if (number >= flat.span_count)
        return;
    int32_t panel = 0;
    while (panel + 1 < flat.panels && cuttings[panel + 1].first_span <= number)
        panel++;
    const Cutting cutting = cuttings[panel];
    const int64_t index = number - cutting.first_span;
    const Cut from = cut_at(pieces, cutting, index), to = cut_at(pieces, cutting, index + 1);
    Span span = {(int32_t)from.piece, (int32_t)(to.position - from.position), 0, panel,
                 to.position > pieces.starts[to.piece]};
    const int64_t piece_start = pieces.starts[from.piece];
    if (piece_start < from.position) {
        const int64_t first_holder = (piece_start - cutting.begin + cutting.slack) / cutting.step;
        span.earlier_parts = (int32_t)(index - first_holder);
    }
    ((Span *)flat.spans)[number] = span;
    span_starts[number] = (uint32_t)from.position;
}

/* What a thread of a block finds at its place in the block's chunk. */
struct Place {
    int32_t entry, panel; /* -1 where there is none */
    bool ends_row;
};

static __device__ Place find_place(const Flat &flat, const Pieces &pieces,
                                   const uint32_t *span_starts) {
    const unsigned number = blockIdx.x / flat.span_chunks;
    const int32_t within = (int32_t)(blockIdx.x % flat.span_chunks * CHUNK + threadIdx.x);
    const Span span = flat.spans[number];
    if (within >= span.entries)
        return {-1, -1, false};
    const int64_t position = (int64_t)span_starts[number] + within;
    const int64_t candidates = min((int64_t)within, pieces.count - span.first_row);
    const int64_t piece =
        span.first_row + count_up_to(pieces.starts + span.first_row + 1, candidates, position);
    const int32_t entry = pieces.first_entries[piece] + (int32_t)(position - pieces.starts[piece]);
    return {entry, span.panel, position + 1 == pieces.starts[piece + 1]};
}

struct Window {
    int32_t number, count; /* among the chunk's */
    bool brought;          /* by this thread */
};

/* For all threads of a block; those with no column pass -1. */
static __device__ Window number_windows(int32_t column) {
    __shared__ int32_t table[2 * CHUNK];
    table[threadIdx.x] = table[CHUNK + threadIdx.x] = 0;
    __syncthreads();
    bool brought = false;
    const int slot = column < 0 ? 0 : enter_key<2 * CHUNK>(table, column / WINDOW, &brought);
    const Prefix prefix = block_prefix(brought);
    if (brought)
        table[slot] = (int32_t)prefix.before;
    __syncthreads();
    return {table[slot], (int32_t)prefix.total, brought};
}

static __global__ void count_windows(Csr a, Flat flat, Pieces pieces, const uint32_t *span_starts) {
    const Place place = find_place(flat, pieces, span_starts);
    const Window window = number_windows(place.entry < 0 ? -1 : a.columns[place.entry]);
    if (threadIdx.x == 0)
        ((uint32_t *)flat.window_starts)[blockIdx.x] = min(window.count + 1, (int32_t)CHUNK);
}

static __device__ int32_t code_in_window(const Flat &flat, int32_t column) {
    const Window window = number_windows(column);
    /* Window 0 is for padding, unless every entry needs its own. Then it starts just before its
     * entry, whose code is so not 0. */
    const int32_t number = window.count < CHUNK ? window.number + 1 : window.number;
    const int32_t offset = number == 0 ? 1 : column % WINDOW;
    if (window.brought)
        ((int32_t *)flat.windows)[flat.window_starts[blockIdx.x] + number] = column - offset;
    return number * WINDOW + offset;
}

static __global__ void encode_chunks(Csr a, Codebook book, Flat flat, Pieces pieces,
                                     const uint32_t *span_starts) {
    const Place place = find_place(flat, pieces, span_starts);
    const int32_t column = place.entry < 0 ? -1 : a.columns[place.entry];
    const int32_t code =
        flat.panels ? 1 + column - place.panel * flat.panel_width : code_in_window(flat, column);
    const size_t chunk = (size_t)blockIdx.x * CHUNK;
    ((uint16_t *)flat.codes)[chunk + threadIdx.x] =
        (uint16_t)((column < 0 ? 0 : code) | (place.ends_row ? ROW_END : 0));
    if (column < 0 || !flat.value_bytes)
        return;
    const size_t at = chunk + value_place(flat.value_bytes, threadIdx.x / LANE_ENTRIES,
                                          threadIdx.x % LANE_ENTRIES);
    if (flat.value_bytes == WHOLE_VALUE)
        ((ksweep_value *)flat.values)[at] = a.values[place.entry];
    else if (flat.value_bytes == 4)
        ((float *)flat.values)[at] = (float)part_of(a.values[place.entry], 0);
    else if (flat.value_bytes == 2)
        ((uint16_t *)flat.values)[at] = (uint16_t)book.code_of(a, place.entry);
    else
        ((uint8_t *)flat.values)[at] = (uint8_t)book.code_of(a, place.entry);
}

static int32_t flat_value_bytes(const Survey &survey) {
    if (!IS_REAL)
        return WHOLE_VALUE;
    if (survey.book.count == 1)
        return 0;
    if (has_byte_codes(survey.book))
        return 1;
    /* Looking one up among thousands costs about as much as reading a float. */
    if (IS_F64 && survey.all_floats)
        return 4;
    if (IS_F64 && survey.book.count)
        return 2;
    return WHOLE_VALUE;
}

static void encode_flat(Workshop &shop, const Csr &a, const Survey &survey, const Pieces &pieces,
                        const std::vector<Cutting> &cuttings, Flat *flat) {
    const unsigned chunks = (unsigned)flat->span_count * flat->span_chunks;
    uint32_t *span_starts = shop.borrow<uint32_t>(flat->span_count);
    flat->spans = shop.keep<Span>(flat->span_count);
    flat->part_sums = shop.keep<ksweep_value>(flat->span_count);
    shop.for_each(flat->span_count, cut_spans, *flat, pieces, shop.upload(shop.scratch, cuttings),
                  span_starts);
    if (!flat->panels) {
        uint32_t *window_starts = shop.keep<uint32_t>(chunks + 1);
        flat->window_starts = window_starts;
        shop.run(count_windows, {chunks, CHUNK, 0}, a, *flat, pieces, span_starts);
        flat->windows = shop.keep<int32_t>(total_of_sizes(shop, window_starts, chunks));
    }
    flat->value_bytes = flat_value_bytes(survey);
    flat->value = survey.first_value;
    flat->distinct = keep_distinct_values(shop, survey.book);
    flat->codes = shop.keep<uint16_t>((size_t)chunks * CHUNK);
    flat->values = shop.keep<char>((size_t)chunks * CHUNK * flat->value_bytes);
    shop.run(encode_chunks, {chunks, CHUNK, 0}, a, survey.book, *flat, pieces, span_starts);
}

/* A row that two spans share costs a wait, which is worth many idle lanes. */
static int32_t slack_for(const Survey &survey, int32_t span_chunks) {
    enum { SLACK_A_CHUNK = 48 };
    return std::min(survey.longest_row, SLACK_A_CHUNK * span_chunks);
}

static Flat make_flat(Workshop &shop, const Csr &a, const Survey &survey, Rows rows,
                      int32_t span_chunks) {
    Flat flat = {};
    flat.rows = rows;
    flat.span_chunks = span_chunks;
    const Pieces pieces = find_pieces(shop, a, flat);
    const int64_t positions = shop.fetch(pieces.starts + pieces.count);
    const int32_t slack = slack_for(survey, span_chunks), step = span_chunks * CHUNK - slack;
    flat.span_count = (int32_t)blocks_for(positions, (int64_t)step * FLAT_WARPS) * FLAT_WARPS;
    encode_flat(shop, a, survey, pieces, {{0, positions, step, slack, 0}}, &flat);
    return flat;
}

/* So many that each has a whole number of multiprocessors, or each of those whole panels. Returns 0
 * where shared memory is too small. */
static int32_t count_panels(const Workshop &shop, int32_t cols) {
    const int64_t room = shop.shared_bytes - (int64_t)panel_shared_bytes(0);
    const int64_t widest = std::min<int64_t>(room / WHOLE_VALUE, ROW_END - 1);
    if (widest < 1024)
        return 0;
    const int32_t least = (int32_t)blocks_for(cols, widest);
    if (least > shop.processors)
        return (int32_t)blocks_for(least, shop.processors) * shop.processors;
    return shop.processors / (shop.processors / least);
}

/* The fewest positions for a block with which the panels need no more than `blocks`. */
static int64_t least_share(const std::vector<uint32_t> &starts, int64_t blocks) {
    int64_t low = 1, high = starts.back();
    while (low < high) {
        const int64_t share = (low + high) / 2;
        int64_t needed = 0;
        for (size_t panel = 0; panel + 1 < starts.size(); panel++)
            needed += blocks_for(starts[panel + 1] - starts[panel], share);
        if (needed <= blocks)
            high = share;
        else
            low = share + 1;
    }
    return low;
}

/* Takes as few rounds of one block a multiprocessor as keep them about equally busy. */
static int64_t block_share(const Workshop &shop, const std::vector<uint32_t> &starts) {
    int64_t blocks =
        (int64_t)blocks_for((int64_t)starts.size() - 1, shop.processors) * shop.processors;
    int64_t share = least_share(starts, blocks);
    for (int tries = 0; tries < 2 && (double)(share * blocks) > 1.4 * starts.back(); tries++) {
        blocks *= 2;
        share = least_share(starts, blocks);
    }
    return share;
}

static __global__ void find_panel_starts(Flat flat, Pieces pieces, uint32_t *starts) {
    if (work_item() <= flat.panels)
        starts[work_item()] = pieces.starts[work_item() * flat.rows.count];
}

static Flat make_panels(Workshop &shop, const Csr &a, const Survey &survey, int32_t panels) {
    Flat flat = {};
    flat.rows = {a.rows, nullptr};
    flat.cols = a.cols;
    flat.panel_width = (int32_t)blocks_for(a.cols, panels);
    flat.panels = (int32_t)blocks_for(a.cols, flat.panel_width);
    const Pieces pieces = find_pieces(shop, a, flat);
    uint32_t *found = shop.borrow<uint32_t>(flat.panels + 1);
    shop.for_each(flat.panels + 1, find_panel_starts, flat, pieces, found);
    const std::vector<uint32_t> starts = shop.download(found, flat.panels + 1);

    const int64_t share = block_share(shop, starts);
    const int32_t slack = slack_for(survey, 3);
    std::vector<Cutting> cuttings;
    for (int32_t panel = 0; panel < flat.panels; panel++) {
        const int64_t positions = starts[panel + 1] - starts[panel];
        const int32_t spans = (int32_t)blocks_for(positions, share) * PANEL_WARPS;
        const int64_t step = std::max<int64_t>(blocks_for(positions, spans), slack + 1);
        cuttings.push_back({starts[panel], starts[panel + 1], step, slack, flat.span_count});
        flat.span_count += spans;
        flat.span_chunks = std::max(flat.span_chunks, (int32_t)blocks_for(step + slack, CHUNK));
    }
    if (flat.panels > 1)
        flat.panel_sums = shop.keep<ksweep_value>(pieces.count);
    encode_flat(shop, a, survey, pieces, cuttings, &flat);
    shop.allow_shared(flat_kernel(flat), shop.shared_bytes);
    return flat;
}
