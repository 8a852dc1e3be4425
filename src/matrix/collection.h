/* The SuiteSparse Matrix Collection. `base` is its URL, or NULL for the usual one. Files are kept
 * in the cache folder, and whatever is there needs no network. */
#pragma once

#include "base/download.h"
#include "matrix/matrix.h"

typedef struct {
    char *name;        /* "Group/Name" */
    char *digest;      /* that its file must have, or NULL */
    MatrixShape shape; /* zeros where the index does not have it */
} CollectedMatrix;

/* These return arrays of CollectedMatrix. */

/* One matrix by name, or those that a pattern matches. */
GPtrArray *collection_find(const char *name, const char *base, GError **error);

/* The matrices that fit a selector: an object of texts and arrays of texts, as in docs/matrices.md.
 */
GPtrArray *collection_select(const json_t *selector, const char *base, const char *folder,
                             GError **error);

char *collection_path(const char *name);
char *collection_url(const char *base, const char *name);

/* How to fetch one. `shape` is what the index says of it, or zeros. */
Download collection_download(const char *url, const char *path, MatrixShape shape);
