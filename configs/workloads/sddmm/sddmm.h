/* For each entry (i, j) of a sparse matrix: its value, times the dot product of row i of `left` and
 * row j of `right`. */
#pragma once

#include <ksweep/matrix.h>

KSWEEP_PROBLEM({
    int32_t rows, rank;
    ksweep_csr a;
    const ksweep_value *left, *right; /* `rank` numbers a row */
    ksweep_value *out;                /* in the order of the entries */
});
