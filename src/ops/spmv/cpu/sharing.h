/* Keeps one copy of each distinct piece of a format, so that what repeats comes from cache. */
#pragma once

#include "ops/spmv/cpu/dictionary.h"

/* Pieces are placed in these. */
typedef struct {
    uint32_t words[8];
} Unit;

typedef struct {
    uint32_t at, length;
} Piece;

typedef struct {
    Unit *units;
    uint32_t kept; /* at the front of them */
    Piece *table;  /* with more room than there will be pieces */
    size_t size;
} Sharing;

/* Returns where a piece is from now on: in an earlier one's place, or moved to the front. */
static inline uint32_t share_piece(Sharing *sharing, uint32_t at, uint32_t length, uint64_t hash) {
    size_t slot = hash % sharing->size, bytes = length * sizeof(Unit);
    if (!length)
        return 0;
    for (const Piece *seen; (seen = &sharing->table[slot])->length;
         slot = (slot + 1) % sharing->size)
        if (seen->length == length &&
            memcmp(sharing->units + seen->at, sharing->units + at, bytes) == 0)
            return seen->at;
    Piece piece = {sharing->kept, length};
    sharing->table[slot] = piece;
    memmove(sharing->units + piece.at, sharing->units + at, bytes);
    sharing->kept += length;
    return piece.at;
}
