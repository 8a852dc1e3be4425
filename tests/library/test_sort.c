#include "support.h"

typedef struct {
    double key;
    uint32_t place;
} Pair;

static int by_key_and_place(const void *first, const void *second) {
    const Pair *a = first, *b = second;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->place < b->place ? -1 : 1;
}

/* For a number of either sign. Integers use their top bit, and their lowest. */
static void put_key(ksweep_datatype type, void *keys, size_t index, int32_t number) {
    const uint32_t biased = (uint32_t)number + 0x80000000U;
    if (type == KSWEEP_TYPE_F32)
        ((float *)keys)[index] = (float)number / 4;
    else if (type == KSWEEP_TYPE_F64)
        ((double *)keys)[index] = number / 4.0;
    else if (bytes_of(type) == sizeof biased)
        ((uint32_t *)keys)[index] = type == KSWEEP_TYPE_U32 ? biased : (uint32_t)number;
    else
        ((uint64_t *)keys)[index] = (uint64_t)(number * INT64_C(1000003)) +
                                    (type == KSWEEP_TYPE_U64 ? UINT64_C(1) << 63 : 0);
}

typedef struct {
    const ksweep_device *device;
    ksweep_datatype type;
    uint32_t count;
    int payload_bytes;
    ksweep_order order;
} Sort;

/* In place, for the caller. A payload is its key's place in the input. */
static void sort_with_library(Sort sort, void *keys, uint32_t *places) {
    const size_t key_bytes = sort.count * bytes_of(sort.type);
    const size_t words = (size_t)sort.payload_bytes / sizeof *places;
    const size_t payload_bytes = (size_t)sort.count * sort.payload_bytes;
    uint32_t *payloads = calloc(sort.count * words + 1, sizeof *payloads);
    void *keys_in = to_device(sort.device, keys, key_bytes);
    void *keys_out = to_device(sort.device, keys, key_bytes);
    void *payloads_out = words ? to_device(sort.device, payloads, payload_bytes) : NULL;
    for (size_t i = 0; i < sort.count * words; i++)
        payloads[i] = (uint32_t)(i / words);
    void *payloads_in = words ? to_device(sort.device, payloads, payload_bytes) : NULL;

    ksweep_plan *plan;
    assert_succeeds(ksweep_sort_plan(&plan, sort.type, sort.count, sort.payload_bytes, sort.order,
                                     &(ksweep_options){sort.device, 2}, &error));
    assert_succeeds(ksweep_sort_run(plan, keys_in, keys_out, payloads_in, payloads_out, &error));
    ksweep_plan_destroy(plan);
    to_host(sort.device, keys, keys_out, key_bytes);
    if (words)
        to_host(sort.device, payloads, payloads_out, payload_bytes);
    for (size_t i = 0; words && i < sort.count; i++)
        places[i] = payloads[(i + 1) * words - 1];
    EACH(void *const, array, keys_in, keys_out, payloads_in, payloads_out)
        free_on(sort.device, *array);
    free(payloads);
}

static void expect_sorted(Sort sort) {
    const int sign = sort.order == KSWEEP_DESCENDING ? -1 : 1;
    const size_t size = bytes_of(sort.type), room = sort.count + (size_t)1;
    uint64_t seed = sort.count;
    int32_t *numbers = calloc(room, sizeof *numbers);
    uint32_t *places = calloc(room, sizeof *places);
    bool *seen = calloc(room, sizeof *seen);
    Pair *wanted = calloc(room, sizeof *wanted);
    char *keys = calloc(room, size), *wanted_keys = calloc(room, size);
    for (uint32_t i = 0; i < sort.count; i++) {
        numbers[i] = (int32_t)random_below(&seed, sort.count) - (int32_t)sort.count / 2;
        put_key(sort.type, keys, i, numbers[i]);
        wanted[i] = (Pair){sign * numbers[i], i};
    }
    qsort(wanted, sort.count, sizeof *wanted, by_key_and_place);
    for (uint32_t i = 0; i < sort.count; i++)
        put_key(sort.type, wanted_keys, i, numbers[wanted[i].place]);

    sort_with_library(sort, keys, places);
    cr_expect(memcmp(keys, wanted_keys, sort.count * size) == 0, "%u keys of type %d", sort.count,
              (int)sort.type);
    uint32_t strays = 0;
    for (uint32_t i = 0; sort.payload_bytes && i < sort.count; i++) {
        const uint32_t place = places[i] % sort.count;
        const bool has_its_key = numbers[place] == numbers[wanted[i].place] && !seen[place];
        strays += sort.device ? !has_its_key : place != wanted[i].place;
        seen[place] = true;
    }
    cr_expect(strays == 0, "%u of %u payloads", strays, sort.count);
    EACH(void *const, array, numbers, places, seen, wanted, keys, wanted_keys)
        free(*array);
}

ON_EACH_DEVICE(sorting_is_right) {
    int turn = 0;
    EACH(ksweep_datatype, type, KSWEEP_TYPE_F32, KSWEEP_TYPE_F64, KSWEEP_TYPE_U32, KSWEEP_TYPE_U64,
         KSWEEP_TYPE_I32, KSWEEP_TYPE_I64)
        EACH(int, payload_bytes, 0, 4, 8)
            EACH(uint32_t, count, 0, 1, 23, 1001, 40001)
                expect_sorted((Sort){device, *type, *count, *payload_bytes, turn++ % 2});
}
