/* Any text gives an error or a tree. Planning is left out, since it would read the files and reach
 * the servers that the text names. */
#include "plan/config.h"
#include "input.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    if (memmem(bytes, length, "@include", strlen("@include")))
        return 0;
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = config_load(as_file(bytes, length), &error);
    g_assert(!config != !error);
    if (config)
        json_decref(setting_json(config_root_setting(&config->tree)));
    return 0;
}

/* libconfig loses the strings that it has read when it meets a syntax error. */
const char *__lsan_default_suppressions(void) { // NOLINT(bugprone-reserved-identifier)
    return "leak:libconfig";
}
