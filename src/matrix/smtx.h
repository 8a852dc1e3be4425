/* The .smtx files of the Deep Learning Matrix Collection, which hold a pattern in three lines:
 * "ROWS, COLUMNS, ENTRIES", the starts of the rows, and the columns. */
#pragma once

#include "matrix/matrix.h"
#include "matrix/source.h"

/* Whether a source that has not been read yet is one. If so, sets its shape. */
bool smtx_recognise(const Source *source, MatrixShape *shape);

Matrix *smtx_read(Source *source, MatrixShape shape, GError **error);
