/* Whatever parses must also split into passes, map to library calls, and have a reference. */
#include "workloads/vector/chain.h"
#include "workloads/vector/passes.h"
#include "workloads/vector/reference.h"
#include "workloads/vector/source.h"
#include "workloads/vector/vector.h"

static void *no_memory(void *data) {
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(GError) error = NULL;
    Expression expression;
    if (!expression_parse(text, NULL, &expression, &error))
        return 0;
    ksweep_vector outline = vector_outline(&expression, 1, "1");
    g_autoptr(GPtrArray) passes = passes_for(&outline, false, no_memory, NULL);
    FOR_EACH(const Pass, pass, passes)
        g_free(source_for_gpu(&pass->p, precisions, (Tuning){4, 256, 1}, size % 2));
    chain_for(&expression, size % 2 ? CUBLAS_HAS : 1 << CALL_AXPBY);
    g_free(pattern_new(&expression, precisions, 3, 1, KSWEEP_TIMED, NULL));
    return 0;
}
