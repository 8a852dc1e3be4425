/* A matrix's distinct values, where there are few. */
#pragma once

#include "ops/csr.h"
#include "ops/memory.h"

#include <string.h>

enum { DICTIONARY_VALUES = 256, DICTIONARY_SLOTS = 1024 };

typedef struct {
    int32_t count; /* 0 where there are too many */
    ksweep_value values[DICTIONARY_VALUES];
    int16_t slots[DICTIONARY_SLOTS]; /* indexes plus 1, by hash */
} Dictionary;

/* Of whole 32-bit words. */
static inline uint64_t hash_words(const void *bytes, size_t length) {
    uint64_t hash = length;
    for (size_t at = 0; at < length; at += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, (const char *)bytes + at, sizeof word);
        hash = (hash + word) * 0x9e3779b97f4a7c15U;
    }
    return hash ^ hash >> 32;
}

/* Values are told apart by their bits, so the two zeros stay apart. */
static inline size_t dictionary_slot(const Dictionary *dictionary, const ksweep_value *value) {
    size_t slot = (hash_words(value, sizeof *value) >> 40) % DICTIONARY_SLOTS;
    while (dictionary->slots[slot] &&
           memcmp((const char *)&dictionary->values[dictionary->slots[slot] - 1],
                  (const char *)value, sizeof *value) != 0)
        slot = (slot + 1) % DICTIONARY_SLOTS;
    return slot;
}

static inline const Dictionary *make_dictionary(ksweep_plan *plan, const Csr *a) {
    Dictionary *dictionary = SCRATCH(plan, Dictionary, 1);
    for (const ksweep_value *value = a->values; value < a->values + a->nnz; value++) {
        int16_t *slot = &dictionary->slots[dictionary_slot(dictionary, value)];
        if (*slot)
            continue;
        if (dictionary->count == DICTIONARY_VALUES) {
            dictionary->count = 0;
            break;
        }
        dictionary->values[dictionary->count++] = *value;
        *slot = (int16_t)dictionary->count;
    }
    return dictionary;
}
