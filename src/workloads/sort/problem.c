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

enum { PIECE = 1 << 16, UNLEARNED_KEYS = 1 << 16 };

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
} Sorting;

size_t sort_payload_bytes(const char *payload) {
    if (same(payload, "u32"))
        return sizeof(uint32_t);
    return same(payload, "u64") ? sizeof(uint64_t) : 0;
}

static void declare(ksweep_case *c, const char *name, ksweep_role role, ksweep_type type,
                    void *field) {
    const Sorting *sorting = c->state;
    ksweep_declare(c, &(ksweep_operand){name, role, type, field, {sorting->sort.count}});
}

void sort_describe(ksweep_case *c, ksweep_problem *problem) {
    ksweep_sort *p = &problem->sort;
    const Precision *precision = precision_of_case(c);
    const char *const *stage = find_named(sort_stages, "stage", ksweep_text(c, "stage"), NULL);
    *p = (ksweep_sort){.count = ksweep_integer(c, "size"),
                       .descending = same(ksweep_text(c, "order"), "descending"),
                       .stage = (int)(stage - sort_stages),
                       .ways = (int)ksweep_integer(c, "ways"),
                       .run_length = ksweep_integer(c, "run_length"),
                       .payload_bytes = (int)sort_payload_bytes(ksweep_text(c, "payload")),
                       .key_kind = key_kinds[precision->kind]};
    Sorting *sorting = c->state = g_new(Sorting, 1);
    *sorting =
        (Sorting){*p, p->stage == KSWEEP_SORT_WHOLE ? p->count : p->run_length * MAX(p->ways, 1),
                  find_named(distributions, "distribution", ksweep_text(c, "input"), NULL),
                  precision, c->seed};
    declare(c, "in", KSWEEP_INPUT, KSWEEP_VALUE, (void *)&p->in);
    declare(c, "out", KSWEEP_OUTPUT, KSWEEP_VALUE, (void *)&p->out);
    if (p->payload_bytes) {
        ksweep_type type = p->payload_bytes == sizeof(uint32_t) ? KSWEEP_UINT32 : KSWEEP_UINT64;
        declare(c, "payload_in", KSWEEP_INPUT, type, (void *)&p->payload_in);
        declare(c, "payload_out", KSWEEP_OUTPUT, type, (void *)&p->payload_out);
    }
    ksweep_name_integer(c, "count", p->count);
    ksweep_name_integer(c, "descending", p->descending);
    ksweep_report(c, "keys", (double)p->count);
    c->more_data = KSWEEP_WIDE;
    c->input_copies = (int)((UNLEARNED_KEYS + p->count - 1) / p->count);
    if (p->payload_bytes == sizeof(uint32_t) && p->count > INT64_C(1) << 32)
        ksweep_give_up(c, KSWEEP_UNSUITED, "u32 payloads tell 2^32 pairs apart at most");
}

void sort_release(ksweep_case *c) {
    g_free(c->state);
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

static Scramble scramble_for(const Sorting *sorting, uint64_t seed) {
    Random random = {~seed};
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

static void fill_keys(const ksweep_case *c, void *keys) {
    const Sorting *sorting = c->state;
    const ksweep_sort *sort = &sorting->sort;
    const Distribution *distribution =
        c->data == KSWEEP_WIDE ? &wide_distribution : sorting->distribution;
    keys_generate(distribution, sorting->precision, c->data_seed, sort->count, keys);
    if (sort->stage == KSWEEP_SORT_PASS)
        keys_sort_runs(keys, sorting->precision, sort->descending, sort->count, sort->run_length);
}

static void fill_payloads(const ksweep_case *c, void *payloads) {
    const Sorting *sorting = c->state;
    const ksweep_sort *sort = &sorting->sort;
    const Scramble scramble = scramble_for(sorting, c->data_seed);
#pragma omp parallel for if (sort->count > PIECE)
    for (int64_t i = 0; i < sort->count; i++)
        word_set(payloads, sort->payload_bytes, i, (i + scramble.offset) * scramble.factor);
}

void sort_fill(ksweep_case *c, const ksweep_problem *p, const char *operand, void *values) {
    if (same(operand, "in"))
        fill_keys(c, values);
    else
        fill_payloads(c, values);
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

static bool check_order(ksweep_case *c, const void *out) {
    const Sorting *sorting = c->state;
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
        ksweep_wrong(c, "out", first, "out[%ld] is nan (never written?)", first);
    else
        ksweep_wrong(c, "out", first, "out[%ld] is %s, and is out of order after %s", first,
                     key_text(precision, out, first).text,
                     key_text(precision, out, first - 1).text);
    return false;
}

/* For an output that is otherwise right. */
static void check_stability(ksweep_case *c, const void *keys, const void *payloads) {
    const Sorting *sorting = c->state;
    const size_t key_bytes = sorting->precision->bytes, payload_bytes = sorting->sort.payload_bytes;
    const Scramble scramble = scramble_for(sorting, c->data_seed);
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
    if (first != NOWHERE)
        ksweep_wrong(c, "payload_out", first,
                     "it claims to be stable, but out[%ld] and out[%ld] are equal keys whose pairs "
                     "have changed their order",
                     first - 1, first);
}

void sort_check(ksweep_case *c, const ksweep_problem *problem) {
    const ksweep_sort *p = &problem->sort;
    const Sorting *sorting = c->state;
    if (!check_order(c, p->out))
        return;
    /* Equal hashes of the pairs say that the keys are equal too. */
    if (hash_pairs(sorting, p->out, p->payload_out) == hash_pairs(sorting, p->in, p->payload_in)) {
        if (p->payload_bytes && strstr(c->kernel_flags, " stable "))
            check_stability(c, p->out, p->payload_out);
    } else if (hash_pairs(sorting, p->out, NULL) != hash_pairs(sorting, p->in, NULL))
        ksweep_wrong(c, "out", -1,
                     "the output is in order, but its keys are not the input's, bit for bit");
    else
        ksweep_wrong(c, "payload_out", -1,
                     "the keys are right, but payload_out does not hold each key's own payload");
}

void sort_save(ksweep_case *c, const ksweep_problem *problem) {
    const ksweep_sort *p = &problem->sort;
    const Sorting *sorting = c->state;
    for (int64_t i = 0; i < p->count; i++) {
        ksweep_print(c, "%s", key_text(sorting->precision, p->out, i).text);
        if (p->payload_bytes)
            ksweep_print(c, " %lu", word_get(p->payload_out, p->payload_bytes, i));
        ksweep_print(c, "\n");
    }
}
