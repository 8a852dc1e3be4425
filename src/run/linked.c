#include "run/linked.h"

#include "base/text.h"
#include "build/binary.h"

/* A process holds one library of each name, so the second kernel would silently run the first's. */
static bool check_one_of_each(Linked *linked, const Kernel *kernel, json_t *paths, GError **error) {
    const char *name;
    json_t *path;
    json_object_foreach(paths, name, path) {
        const json_t *other = json_object_get(linked->paths, name);
        if (other && !json_equal(other, path))
            return fail_as(error, ERROR_USAGE,
                           "%s needs %s and another kernel needs %s, but a process can load only "
                           "one %s; link them statically, or rename one",
                           kernel->name, json_string_value(path), json_string_value(other), name);
    }
    json_object_update(linked->paths, paths);
    return true;
}

static json_t *digests_of(json_t *paths) {
    json_t *digests = json_object(), *value;
    const char *name;
    json_object_foreach(paths, name, value) {
        const char *path = json_string_value(value);
        put_text(digests, strrchr(path, '/') + 1, binary_library_digest(path).text);
    }
    return digests;
}

static bool may_have_any(const Kernel *kernel) {
    if (kernel->built_in) /* a vendor's library, or libksweep */
        return kernel->built_in->vendor || same(kernel->built_in->file, "ours");
    return kernel->libraries->len || kernel->flags->len || kernel->compiler;
}

bool linked_add(Linked *linked, KernelBuild *build, GError **error) {
    const Kernel *kernel = build->variant->kernel;
    if (!*build->object || build->reference || *build->loaded || !may_have_any(kernel))
        return true;
    g_autofree char *key =
        kernel->built_in ? g_strconcat(kernel->built_in->device, "/", kernel->built_in->file, NULL)
                         : g_strdup_printf("%p %s", (const void *)kernel, build->precision);
    if (!json_object_get(linked->by_kernel, key)) {
        g_autoptr(json_t) paths = binary_libraries(build->object);
        if (!check_one_of_each(linked, kernel, paths, error))
            return false;
        json_object_set_new(linked->by_kernel, key, digests_of(paths));
    }
    json_t *digests = json_object_get(linked->by_kernel, key);
    json_object_set(build->provenance, "libraries", digests);
    build->code = digest_format("%s %s", build->code.text, digest_json(digests).text);
    return true;
}
