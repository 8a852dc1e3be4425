/* Reads the templates for one instruction set: for the 64-bit words that pairs are sorted by, and
 * for keys. See vectorized.h. */
#if KEY_BITS != 64
#define WORD_BITS 64
#include "ops/sort/cpu/quick.h"
#undef WORD_BITS
#endif

#define WORD_BITS KEY_BITS
#include "ops/sort/cpu/quick.h"

#include "ops/sort/cpu/pairs.h"
#include "ops/sort/cpu/scan.h"

static const Routines JOIN(routines_, SET) = {NAME(sort_words), NAME(sort_pairs), NAME(ascends),
                                              NAME(find_cells)};

#undef WORD_BITS
#undef SET
#undef TARGET
#undef VECTOR_BYTES
