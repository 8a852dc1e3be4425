/* The keys of one sort, and the check of its output.
 *
 * The output is right if each of its runs is in order and has that run's keys, bit for bit. The
 * second is tested by a sum of 64-bit hashes, which no order changes. */
#include "base/random.h"
#include "base/text.h"
#include "workloads/sort/sort.h"

#include <ksweep/sort.h>
#include <math.h>
#include <stdlib.h>

enum { IN, OUT };
enum { PIECE = 1 << 16, UNLEARNED_KEYS = 1 << 16, MOST_TURNS = 4096 };

const char *const sort_stages[] = {"whole", "tiles", "pass", NULL};

typedef struct {
    ksweep_sort sort;
    int64_t output_run;
    const Distribution *distribution;
    const Precision *precision;
    uint64_t seed, hashes[DATASETS];
} Sorting;

/* Each turn's keys are aligned as the first's are. */
static size_t turn_distance(const Sorting *sorting) {
    return (sorting->sort.count * sorting->precision->bytes + 255) / 256 * 256;
}

bool sort_pose(void *input, const Request *request, Problem *problem, GError **error) {
    const char *const *stage =
        find_named(sort_stages, "stage", member_text(request->axes, "stage"), NULL);
    ksweep_sort sort = {
        request->size, .descending = same(member_text(request->axes, "order"), "descending"),
        .stage = (int)(stage - sort_stages), .ways = (int)request_count(request, "ways"),
        .run_length = request_count(request, "run_length")};
    Sorting *sorting = g_new(Sorting, 1);
    *sorting = (Sorting){
        sort, sort.stage == KSWEEP_SORT_WHOLE ? sort.count : sort.run_length * MAX(sort.ways, 1),
        find_named(distributions, "distribution", request->id, NULL), request->precision,
        request->seed};
    size_t bytes = sort.count * request->precision->bytes;
    bool on_cpu = json_object_get(request->axes, "threads");
    int turns = on_cpu ? (int)MIN((UNLEARNED_KEYS + sort.count - 1) / sort.count, MOST_TURNS) : 1;
    *problem = (Problem){
        .turns = turns,
        .operands = {[IN] = {"in", OPERAND_INPUT, (turns - 1) * turn_distance(sorting) + bytes},
                     [OUT] = {"out", OPERAND_OUTPUT, bytes}},
        .flops = NAN,
        .bytes = 2.0 * (double)bytes,
        .state = sorting};
    return true;
}

void sort_discard(Problem *problem) {
    g_free(problem->state);
}

static uint64_t hash_keys(const Sorting *sorting, const void *keys) {
    uint64_t sum = 0;
    const int64_t count = sorting->sort.count, length = sorting->output_run;
#pragma omp parallel for reduction(+ : sum) if (count > PIECE)
    for (int64_t first = 0; first < count; first += PIECE)
        for (int64_t i = first, run = first / length; i < MIN(first + PIECE, count); run++)
            for (uint64_t salt = random_at(sorting->seed, run);
                 i < MIN(MIN(first + PIECE, count), (run + 1) * length); i++)
                sum += random_at(salt, sorting->precision->bytes == sizeof(float)
                                           ? ((const uint32_t *)keys)[i]
                                           : ((const uint64_t *)keys)[i]);
    return sum;
}

static int compare_keys(const void *a, const void *b, void *data) {
    const Sorting *sorting = data;
    double x = precision_get(sorting->precision, a, 0), y = precision_get(sorting->precision, b, 0);
    int order = x == y ? !!signbit(y) - !!signbit(x) : x > y ? 1 : -1;
    return order * (sorting->sort.descending ? -1 : 1);
}

static void fill_turn(Sorting *sorting, uint64_t seed, char *keys) {
    const ksweep_sort *sort = &sorting->sort;
    size_t bytes = sorting->precision->bytes;
    keys_generate(sorting->distribution, sorting->precision, seed, sort->count, keys);
    if (sort->stage == KSWEEP_SORT_PASS) {
#pragma omp parallel for if (sort->count > PIECE)
        for (int64_t first = 0; first < sort->count; first += sort->run_length)
            qsort_r(keys + first * bytes, MIN(sort->run_length, sort->count - first), bytes,
                    compare_keys, sorting);
    }
}

void sort_fill(Problem *problem, Dataset dataset, int operand) {
    Sorting *sorting = problem->state;
    char *keys = problem->operands[IN].host;
    for (int turn = 0; turn < (dataset == DATA_TIMED ? problem->turns : 1); turn++)
        fill_turn(sorting, random_at(sorting->seed, turn * DATASETS + dataset),
                  keys + turn * turn_distance(sorting));
    sorting->hashes[dataset] = hash_keys(sorting, keys);
}

void sort_arguments(const Problem *problem, void *arguments) {
    const Sorting *sorting = problem->state;
    G_STATIC_ASSERT(sizeof(ksweep_sort) <= TURN_BYTES);
    for (int turn = 0; turn < problem->turns; turn++) {
        ksweep_sort *sort =
            memcpy((char *)arguments + turn * TURN_BYTES, &sorting->sort, sizeof *sort);
        sort->in = (void *)((char *)problem->operands[IN].device + turn * turn_distance(sorting));
        sort->out = problem->operands[OUT].device;
    }
}

bool sort_check(Problem *problem, Dataset dataset, double *fraction, GError **error) {
    const Sorting *sorting = problem->state;
    const void *out = problem->operands[OUT].host;
    const double sign = sorting->sort.descending ? -1 : 1;
    int64_t first = INT64_MAX;
#pragma omp parallel for reduction(min : first) if (sorting->sort.count > PIECE)
    for (int64_t i = 0; i < sorting->sort.count; i++) {
        double key = sign * precision_get(sorting->precision, out, i);
        if (isnan(key) || (i && key < sign * precision_get(sorting->precision, out, i - 1) &&
                           i % sorting->output_run))
            first = MIN(first, i);
    }
    *fraction = 0;
    if (first == INT64_MAX)
        return hash_keys(sorting, out) == sorting->hashes[dataset] ||
               fail_as(error, ERROR_WRONG,
                       "the output is in order, but its keys are not the input's, bit for bit");
    double key = precision_get(sorting->precision, out, first);
    if (isnan(key))
        return fail_as(error, ERROR_WRONG, "out[%ld] is nan (never written?)", first);
    return fail_as(error, ERROR_WRONG, "out[%ld] is %.17g, and is out of order after %.17g", first,
                   key, precision_get(sorting->precision, out, first - 1));
}

void sort_save(const Problem *problem, GString *text) {
    const Sorting *sorting = problem->state;
    for (int64_t i = 0; i < sorting->sort.count; i++)
        g_string_append_printf(text, "%.17g\n",
                               precision_get(sorting->precision, problem->operands[OUT].host, i));
}
