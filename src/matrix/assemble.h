/* Turns batches of entries, in any order, into a CSR matrix, on all cores. */
#pragma once

#include "matrix/market.h"

typedef struct Assembly Assembly;
typedef struct Batch Batch;

Assembly *assembly_new(const Header *header, GError **error);
void assembly_free(Assembly *assembly);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Assembly, assembly_free)

/* A batch takes three steps. Threads may take the first and last together; assembly_reserve takes
 * one batch at a time, in the file's order, and owns it afterwards. Batches are not empty. */
Batch *assembly_survey(const Assembly *assembly, const Entries *entries);
void assembly_reserve(Assembly *assembly, Batch *batch);
void assembly_store(const Assembly *assembly, Batch *batch, const Entries *entries);

Matrix *assembly_finish(Assembly *assembly, GError **error);
