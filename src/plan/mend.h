/* The pass over a config's text before libconfig parses it.
 *
 * libconfig misreads some text without a word, and differently in each version. This pass refuses
 * what is ambiguous and mends the rest: numbers become strings, for ksweep to read; [ ] becomes (
 * ), which takes mixed types; comments, a BOM and trailing commas go; @include is done in place. */
#pragma once

#include "base/base.h"

typedef struct {
    const char *file;
    int line;
} Place;

typedef struct {
    GString *text;
    GArray *places; /* where each line of `text` came from */
    json_t *files;  /* each file by name, fit to publish: without comments, logins or `slurm` */
} Mended;

bool mend_config(const char *path, Mended *mended, GError **error);
void mended_clear(Mended *mended);
