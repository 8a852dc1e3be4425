/* Matrices that the sparse workloads are tried on. */
#pragma once

#include "base/random.h"
#include "support.h"

#define BANNER "%%MatrixMarket matrix coordinate real general\n"

/* Writes NAME.mtx. Its rows have `lengths` in turn, or for a `period` of 0 lengths of every scale.
 */
static inline void write_rows(const char *name, int rows, int cols, const int *lengths, int period,
                              Random *random) {
    g_autoptr(GString) lines = g_string_new(NULL);
    int entries = 0;
    for (int row = 0; row < rows; row++) {
        int wanted = period ? lengths[row % period]
                            : (int)random_below(random, 1U << random_below(random, 11));
        int length = MIN(cols, wanted);
        for (int i = 0, start = (int)random_below(random, cols - length + 1); i < length;
             i++, entries++)
            g_string_append_printf(lines, "%d %d %.3f\n", row + 1, start + i + 1,
                                   random_value(random_next(random)));
    }
    write_text(format("%s.mtx", name),
               format("%s%d %d %d\n%s", BANNER, rows, cols, entries, lines->str));
}
