#include "../../utilities/element.h"

#include <stdio.h>

#if defined(MINI_DATASET)
#define N 24
#elif defined(SMALL_DATASET)
#define N 100
#elif defined(LARGE_DATASET)
#define N 1200
#elif defined(MEDIUM_DATASET)
#define N 400
#else
#error "define MINI_DATASET, SMALL_DATASET, MEDIUM_DATASET or LARGE_DATASET"
#endif

/* These two serve ports of the program as well. */
static inline void fill(DATA_TYPE a[N][N], DATA_TYPE b[N][N]) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            a[i][j] = SCATTERED(i, j);
            b[i][j] = SCATTERED(j, i + 1) - REAL(0.25);
        }
}

static inline void dump(DATA_TYPE c[N][N]) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            fprintf(stderr, "%g\n", c[i][j]);
}
