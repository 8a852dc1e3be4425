/* One value of a sweep's `input` axis: a matrix, an expression, a program. */
#pragma once

#include "matrix/matrix.h"

typedef struct {
    char *id;            /* says which it is, on any machine */
    char *label;         /* short, for people; where two are the same, the planner uses their ids */
    char *path;          /* of its file, if it has one; otherwise it is crossed with `sizes` */
    char *url;           /* to download the file from, if it is not there */
    char *digest;        /* that the file must have, if any */
    const char *note;    /* for its rows, or NULL */
    MatrixShape shape;   /* of a matrix in a file, once it is known */
    const char *problem; /* why it cannot be read, if that has shown by then */
    json_t *details;     /* the workload's own, or NULL */
} Input;

/* Takes the two texts. */
Input *input_add(GPtrArray *inputs, char *id, char *label);
void input_free(Input *input);

/* Where a config's inputs are looked for. */
typedef struct {
    const char *folder;         /* of the config file */
    const char *collection_url; /* NULL for the usual one */
    const json_t *options;      /* the values of the workload's Options, by key */
} InputPlace;
