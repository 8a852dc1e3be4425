#include "base/digest.h"

#include "base/files.h"
#include "base/text.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

Digest digest_bytes(const void *bytes, size_t length) {
    XXH128_hash_t hash = XXH3_128bits(bytes ? bytes : "", length);
    Digest digest;
    g_snprintf(digest.text, sizeof digest.text, "%016lx%016lx", hash.high64, hash.low64);
    return digest;
}

Digest digest_format(const char *format, ...) {
    FORMATTED(text, format);
    return digest_bytes(text, strlen(text));
}

Digest digest_json(const json_t *value) {
    g_autofree char *text = json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    return digest_bytes(text, strlen(text));
}

bool digest_file(const char *path, Digest *digest, GError **error) {
    g_autoptr(GMappedFile) file = map_file(path, error);
    if (!file)
        return false;
    *digest = digest_bytes(g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
    return true;
}
