/* What one process of a program reported: its times, and the arrays that it dumped. */
#pragma once

#include "base/base.h"

typedef struct {
    char name[64];
    size_t count;
    const char *values; /* doubles, not aligned */
} Dumped;

typedef struct {
    GMappedFile *file;
    GArray *arrays;
    size_t values;
    double seconds, transfer, allocation;
    long launches;
} Dump;

/* Reads the format of harness/harness.h. */
Dump *dump_read(int descriptor, GError **error);
void dump_free(Dump *dump);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dump, dump_free)

/* Fails, saying where, at a NaN or an infinity. */
bool dump_is_finite(const Dump *dump, GError **error);

/* A value may be off by absolute + relative × the reference's. Where `absolute` is NaN, it is
 * `relative` of the array's typical value. */
typedef struct {
    double absolute, relative;
} Tolerance;

/* Raises *fraction to the largest error, as a fraction of what is allowed. Fails with ERROR_WRONG.
 */
bool dump_compare(const Dump *dump, const Dump *reference, Tolerance tolerance, double *fraction,
                  GError **error);

/* A table of the first values that are beyond the tolerance or, if none is, of the first of all. */
void dump_list(const Dump *dump, const Dump *reference, Tolerance tolerance, GString *text);
