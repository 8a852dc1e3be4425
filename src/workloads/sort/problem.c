/* The keys and payloads of one sort, and the check of its output.
 *
 * The output is right if each of its runs is in order and has that run's pairs, bit for bit. The
 * second is tested by a sum of 64-bit hashes, which no order changes.
 *
 * A payload is its pair's place in the input, scrambled. So no kernel can make it up, and the check
 * can still tell which of two pairs came first. */
#include "base/random.h"
#include "base/text.h"
#include "workloads/sort/sort.h"

#include <ksweep/sort.h>
#include <math.h>

enum { IN, OUT, PAYLOAD_IN, PAYLOAD_OUT };
enum { PIECE = 1 << 16, UNLEARNED_KEYS = 1 << 16, MOST_TURNS = 4096 };

#define NOWHERE INT64_MAX

const char *const sort_stages[] = {"whole", "tiles", "pass", NULL};

static const int key_kinds[] = {[FLOATING] = KSWEEP_KEYS_FLOATING,
                                [UNSIGNED_INTEGER] = KSWEEP_KEYS_UNSIGNED,
                                [SIGNED_INTEGER] = KSWEEP_KEYS_SIGNED};

typedef struct {
    ksweep_sort sort;
    int64_t output_run;
    const Distribution *distribution;
    const Precision *precision;
    uint64_t seed;
    uint64_t key_hashes[DATASETS], pair_hashes[DATASETS];
} Sorting;

size_t sort_payload_bytes(const char *payload) {
    if (same(payload, "u32"))
        return sizeof(uint32_t);
    return same(payload, "u64") ? sizeof(uint64_t) : 0;
}

/* Each turn's keys are aligned as the first's are. All turns have the same payloads. */
static size_t turn_distance(const Sorting *sorting) {
    return (sorting->sort.count * sorting->precision->bytes + 255) / 256 * 256;
}

bool sort_pose(void *input, const Request *request, Problem *problem, GError **error) {
    const char *const *stage =
        find_named(sort_stages, "stage", member_text(request->axes, "stage"), NULL);
    const ksweep_sort sort = {.count = request->size,
                              .descending = same(member_text(request->axes, "order"), "descending"),
                              .stage = (int)(stage - sort_stages),
                              .ways = (int)request_count(request, "ways"),
                              .run_length = request_count(request, "run_length"),
                              .payload_bytes =
                                  (int)sort_payload_bytes(member_text(request->axes, "payload")),
                              .key_kind = key_kinds[request->precision->kind]};
    Sorting *sorting = g_new(Sorting, 1);
    *sorting = (Sorting){
        sort, sort.stage == KSWEEP_SORT_WHOLE ? sort.count : sort.run_length * MAX(sort.ways, 1),
        find_named(distributions, "distribution", request->id, NULL), request->precision,
        request->seed};
    size_t bytes = sort.count * request->precision->bytes;
    size_t payload_bytes = sort.count * sort.payload_bytes;
    bool on_cpu = json_object_get(request->axes, "threads");
    int turns = on_cpu ? (int)MIN((UNLEARNED_KEYS + sort.count - 1) / sort.count, MOST_TURNS) : 1;
    *problem = (Problem){
        .turns = turns,
        .operands = {[IN] = {"in", OPERAND_INPUT, (turns - 1) * turn_distance(sorting) + bytes},
                     [OUT] = {"out", OPERAND_OUTPUT, bytes}},
        .flops = NAN,
        .bytes = 2.0 * (double)(bytes + payload_bytes),
        .state = sorting};
    if (payload_bytes) {
        problem->operands[PAYLOAD_IN] = (Operand){"payload_in", OPERAND_INPUT, payload_bytes};
        problem->operands[PAYLOAD_OUT] = (Operand){"payload_out", OPERAND_OUTPUT, payload_bytes};
    }
    if (sort.payload_bytes == sizeof(uint32_t) && sort.count > INT64_C(1) << 32)
        return fail_as(error, ERROR_SKIPPED, "u32 payloads tell 2^32 pairs apart at most");
    return true;
}

void sort_discard(Problem *problem) {
    g_free(problem->state);
}

/* Of the keys alone where `payloads` is NULL. */
static uint64_t hash_pairs(const Sorting *sorting, const void *keys, const void *payloads) {
    const int64_t count = sorting->sort.count, length = sorting->output_run;
    const size_t key_bytes = sorting->precision->bytes, payload_bytes = sorting->sort.payload_bytes;
    uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum) if (count > PIECE)
    for (int64_t first = 0; first < count; first += PIECE) {
        const int64_t end = MIN(first + PIECE, count);
        for (int64_t i = first, run = first / length; i < end; run++) {
            const uint64_t salt = random_at(sorting->seed, run);
            for (const int64_t stop = MIN(end, (run + 1) * length); i < stop; i++) {
                const uint64_t hash = random_at(salt, word_get(keys, key_bytes, i));
                sum += payloads ? random_at(hash, word_get(payloads, payload_bytes, i)) : hash;
            }
        }
    }
    return sum;
}

/* A payload is (place + offset) * factor, in the arithmetic of its width. */
typedef struct {
    uint64_t offset, factor, inverse, mask;
} Scramble;

static Scramble scramble_for(const Sorting *sorting, Dataset dataset) {
    Random random = {random_at(~sorting->seed, dataset)};
    Scramble scramble = {.mask = sorting->sort.payload_bytes == 4 ? UINT32_MAX : UINT64_MAX};
    scramble.offset = random_next(&random);
    scramble.factor = random_next(&random) | 1;
    /* Newton's method: three bits are right at the start, and each step doubles that. */
    scramble.inverse = scramble.factor;
    for (int step = 0; step < 5; step++)
        scramble.inverse *= 2 - scramble.factor * scramble.inverse;
    return scramble;
}

static uint64_t place_in_input(Scramble scramble, uint64_t payload) {
    return (payload * scramble.inverse - scramble.offset) & scramble.mask;
}

static void fill_keys(Problem *problem, Dataset dataset) {
    Sorting *sorting = problem->state;
    const ksweep_sort *sort = &sorting->sort;
    char *first_keys = problem->operands[IN].host;
    for (int turn = 0; turn < (dataset == DATA_TIMED ? problem->turns : 1); turn++) {
        char *keys = first_keys + turn * turn_distance(sorting);
        const uint64_t seed = random_at(sorting->seed, turn * DATASETS + dataset);
        keys_generate(sorting->distribution, sorting->precision, seed, sort->count, keys);
        if (sort->stage == KSWEEP_SORT_PASS)
            keys_sort_runs(keys, sorting->precision, sort->descending, sort->count,
                           sort->run_length);
    }
    sorting->key_hashes[dataset] = hash_pairs(sorting, first_keys, NULL);
}

/* After the keys. */
static void fill_payloads(Problem *problem, Dataset dataset) {
    Sorting *sorting = problem->state;
    const ksweep_sort *sort = &sorting->sort;
    const Scramble scramble = scramble_for(sorting, dataset);
    void *payloads = problem->operands[PAYLOAD_IN].host;
#pragma omp parallel for if (sort->count > PIECE)
    for (int64_t i = 0; i < sort->count; i++)
        word_set(payloads, sort->payload_bytes, i, (i + scramble.offset) * scramble.factor);
    sorting->pair_hashes[dataset] = hash_pairs(sorting, problem->operands[IN].host, payloads);
}

void sort_fill(Problem *problem, Dataset dataset, int operand) {
    if (operand == IN)
        fill_keys(problem, dataset);
    else
        fill_payloads(problem, dataset);
}

void sort_arguments(const Problem *problem, void *arguments) {
    const Sorting *sorting = problem->state;
    G_STATIC_ASSERT(sizeof(ksweep_sort) <= TURN_BYTES);
    for (int turn = 0; turn < problem->turns; turn++) {
        ksweep_sort *sort =
            memcpy((char *)arguments + turn * TURN_BYTES, &sorting->sort, sizeof *sort);
        sort->in = (void *)((char *)problem->operands[IN].device + turn * turn_distance(sorting));
        sort->out = problem->operands[OUT].device;
        sort->payload_in = problem->operands[PAYLOAD_IN].device;
        sort->payload_out = problem->operands[PAYLOAD_OUT].device;
    }
}

typedef struct {
    char text[32];
} KeyText;

static KeyText key_text(const Precision *precision, const void *keys, int64_t index) {
    KeyText key;
    if (precision->kind == FLOATING) {
        const double value = precision_get(precision, keys, index);
        g_snprintf(key.text, sizeof key.text, "%.17g", isnan(value) ? NAN : value);
    } else if (precision->kind == UNSIGNED_INTEGER)
        g_snprintf(key.text, sizeof key.text, "%lu", word_get(keys, precision->bytes, index));
    else if (precision->bytes == sizeof(int32_t))
        g_snprintf(key.text, sizeof key.text, "%d", ((const int32_t *)keys)[index]);
    else
        g_snprintf(key.text, sizeof key.text, "%ld", ((const int64_t *)keys)[index]);
    return key;
}

static bool is_nan(const Precision *precision, const void *keys, int64_t index) {
    return precision->kind == FLOATING && isnan(precision_get(precision, keys, index));
}

/* Whether a key and the one before it are both zeros, whose order is free. */
static bool are_zeros(const Precision *precision, const void *keys, int64_t index) {
    return precision->kind == FLOATING && precision_get(precision, keys, index) == 0 &&
           precision_get(precision, keys, index - 1) == 0;
}

static bool check_order(const Sorting *sorting, const void *out, GError **error) {
    const Precision *precision = sorting->precision;
    const KeyOrder order = key_order(precision, sorting->sort.descending);
    int64_t first = NOWHERE;
#pragma omp parallel for reduction(min : first) if (sorting->sort.count > PIECE)
    for (int64_t i = 0; i < sorting->sort.count; i++) {
        const bool falls = i > 0 && key_rank(order, word_get(out, precision->bytes, i)) <
                                        key_rank(order, word_get(out, precision->bytes, i - 1));
        if (is_nan(precision, out, i) ||
            (falls && i % sorting->output_run && !are_zeros(precision, out, i)))
            first = MIN(first, i);
    }
    if (first == NOWHERE)
        return true;
    if (is_nan(precision, out, first))
        return fail_as(error, ERROR_WRONG, "out[%ld] is nan (never written?)", first);
    return fail_as(error, ERROR_WRONG, "out[%ld] is %s, and is out of order after %s", first,
                   key_text(precision, out, first).text, key_text(precision, out, first - 1).text);
}

/* For an output that is otherwise right. */
static bool check_stability(const Problem *problem, Dataset dataset, GError **error) {
    const Sorting *sorting = problem->state;
    const void *keys = problem->operands[OUT].host, *payloads = problem->operands[PAYLOAD_OUT].host;
    const size_t key_bytes = sorting->precision->bytes, payload_bytes = sorting->sort.payload_bytes;
    const Scramble scramble = scramble_for(sorting, dataset);
    int64_t first = NOWHERE;
#pragma omp parallel for reduction(min : first) if (sorting->sort.count > PIECE)
    for (int64_t i = 1; i < sorting->sort.count; i++) {
        if (word_get(keys, key_bytes, i) != word_get(keys, key_bytes, i - 1))
            continue;
        const uint64_t place = place_in_input(scramble, word_get(payloads, payload_bytes, i));
        const uint64_t before = place_in_input(scramble, word_get(payloads, payload_bytes, i - 1));
        if (place < before)
            first = MIN(first, i);
    }
    return first == NOWHERE ||
           fail_as(error, ERROR_WRONG,
                   "it claims to be stable, but out[%ld] and out[%ld] are equal keys whose pairs "
                   "have changed their order",
                   first - 1, first);
}

bool sort_check(Problem *problem, Dataset dataset, double *fraction, GError **error) {
    const Sorting *sorting = problem->state;
    const void *out = problem->operands[OUT].host;
    const void *payloads = problem->operands[PAYLOAD_OUT].host;
    *fraction = 0;
    if (!check_order(sorting, out, error))
        return false;
    if (hash_pairs(sorting, out, NULL) != sorting->key_hashes[dataset])
        return fail_as(error, ERROR_WRONG,
                       "the output is in order, but its keys are not the input's, bit for bit");
    if (!sorting->sort.payload_bytes)
        return true;
    if (hash_pairs(sorting, out, payloads) != sorting->pair_hashes[dataset])
        return fail_as(error, ERROR_WRONG,
                       "the keys are right, but payload_out does not hold each key's own payload");
    return !same(problem->flag, "stable") || check_stability(problem, dataset, error);
}

void sort_save(const Problem *problem, GString *text) {
    const Sorting *sorting = problem->state;
    const size_t payload_bytes = sorting->sort.payload_bytes;
    for (int64_t i = 0; i < sorting->sort.count; i++) {
        g_string_append(text, key_text(sorting->precision, problem->operands[OUT].host, i).text);
        if (payload_bytes)
            g_string_append_printf(text, " %lu",
                                   word_get(problem->operands[PAYLOAD_OUT].host, payload_bytes, i));
        g_string_append_c(text, '\n');
    }
}
