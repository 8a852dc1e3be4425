#include "device/library.h"

#include "base/files.h"
#include "build/binary.h"

#include <dlfcn.h>
#include <link.h>

const LibraryName library_names[] = {
    {"openblas", "libopenblas.so.0"}, {"blis", "libblis.so.4"}, {"mkl", "libmkl_rt.so"}, {0}};

char *library_file(const char *value, const char *folder) {
    for (const LibraryName *known = library_names; value && known->name; known++)
        if (same(known->name, value))
            return g_strdup(known->file);
    g_autofree char *path = value ? resolve_path(folder, value) : NULL;
    return g_strdup(value && (strchr(value, '/') || g_file_test(path, G_FILE_TEST_EXISTS)) ? path
                                                                                           : value);
}

Digest library_identity(const char *file) {
    static const char *const settings[] = {"OPENBLAS_CORETYPE",       "OPENBLAS_L2_SIZE",
                                           "BLIS_ARCH_TYPE",          "MKL_CBWR",
                                           "MKL_ENABLE_INSTRUCTIONS", "MKL_THREADING_LAYER"};
    void *library = dlopen(file, RTLD_LAZY);
    const struct link_map *found = NULL;
    Digest digest = binary_library_digest(
        library && dlinfo(library, RTLD_DI_LINKMAP, (void *)&found) == 0 ? found->l_name : "");
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        digest =
            digest_format("%s %s", digest.text, g_getenv(settings[i]) ? g_getenv(settings[i]) : "");
    return digest;
}
