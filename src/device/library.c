#include "device/library.h"

#include "base/files.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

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

Digest library_digest(const char *path) {
    char start[4096] = "";
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return (Digest){"absent"};
    ssize_t length = read(descriptor, start, sizeof start);
    Digest digest = digest_format("%s %ld", digest_bytes(start, MAX(length, 0)).text,
                                  lseek(descriptor, 0, SEEK_END));
    close(descriptor);
    return digest;
}

Digest library_identity(const char *file) {
    static const char *const settings[] = {"OPENBLAS_CORETYPE",       "OPENBLAS_L2_SIZE",
                                           "BLIS_ARCH_TYPE",          "MKL_CBWR",
                                           "MKL_ENABLE_INSTRUCTIONS", "MKL_THREADING_LAYER"};
    void *library = dlopen(file, RTLD_LAZY);
    const struct link_map *found = NULL;
    Digest digest = library_digest(
        library && dlinfo(library, RTLD_DI_LINKMAP, (void *)&found) == 0 ? found->l_name : "");
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        digest =
            digest_format("%s %s", digest.text, g_getenv(settings[i]) ? g_getenv(settings[i]) : "");
    return digest;
}
