#include "device/library.h"

#include "base/files.h"
#include "build/binary.h"

#include <dlfcn.h>
#include <link.h>

const LibraryName library_names[] = {
    {"openblas", "libopenblas.so.0"}, {"blis", "libblis.so.4"}, {"mkl", "libmkl_rt.so"}, {0}};

char *library_file(const char *value, const char *folder) {
    if (!value)
        return NULL;
    for (const LibraryName *known = library_names; known->name; known++)
        if (same(known->name, value))
            return g_strdup(known->file);
    g_autofree char *path = resolve_path(folder, value);
    const bool is_path = strchr(value, '/') || g_file_test(path, G_FILE_TEST_EXISTS);
    return g_strdup(is_path ? path : value);
}

Digest library_identity(const char *file) {
    static const char *const settings[] = {"OPENBLAS_CORETYPE",       "OPENBLAS_L2_SIZE",
                                           "BLIS_ARCH_TYPE",          "MKL_CBWR",
                                           "MKL_ENABLE_INSTRUCTIONS", "MKL_THREADING_LAYER"};
    void *library = dlopen(file, RTLD_LAZY);
    const struct link_map *found = NULL;
    const bool is_found = library && dlinfo(library, RTLD_DI_LINKMAP, (void *)&found) == 0;
    Digest digest = binary_library_digest(is_found ? found->l_name : "");
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        const char *value = g_getenv(settings[i]);
        digest = digest_format("%s %s", digest.text, value ? value : "");
    }
    return digest;
}
