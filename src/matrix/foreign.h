/* Files that have no MatrixMarket banner, told by how they start. */
#pragma once

#include "matrix/market.h"

/* Whether the text at the cursor is an edge list. If so, sets the header, and moves the cursor past
 * a line of column names. */
bool foreign_is_edge_list(Cursor *cursor, Header *header);

/* Why a file that starts with these bytes cannot be read. */
const char *foreign_explain(const char *bytes, size_t length);
