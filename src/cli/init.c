#include "base/files.h"
#include "cli/cli.h"

/* Each folder of configs/start is one. */
static char *find_start(const char *name, GError **error) {
    g_autofree char *all = installed_path("share/ksweep/configs/start");
    g_autoptr(GPtrArray) folders = list_folder(all, "*");
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    FOR_EACH(char, folder, folders) {
        char *own_name = strrchr(folder, '/') + 1;
        if (g_ascii_strcasecmp(own_name, name) == 0)
            return g_strdup(folder);
        g_ptr_array_add(known, own_name);
    }
    error_set_unknown(error, "workload", name, known);
    return NULL;
}

static int init(char **operands, GError **error) {
    g_autofree char *start = find_start(operands[0], error);
    if (!start)
        return EXIT_USAGE;
    g_autoptr(GPtrArray) files = list_folder(start, "*");
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH(char, file, files)
        g_ptr_array_add(names, strrchr(file, '/') + 1);
    FOR_EACH(const char, name, names) {
        g_autofree char *path = g_build_filename(operands[1], name, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK)) {
            error_set(error, ERROR_USAGE, "%s exists; choose another folder", path);
            return EXIT_USAGE;
        }
    }
    if (!copy_folder(start, operands[1], error))
        return EXIT_PROBLEM;
    g_autofree char *config = g_build_filename(operands[1], "sweep.cfg", NULL);
    g_autofree char *word = text_shell_word(config);
    g_autofree char *written = text_join(names, ", ");
    say("Wrote %s. Now: ksweep run %s", written, word);
    return EXIT_OK;
}

const CliCommand init_command = {"init",
                                 "WORKLOAD DIR",
                                 "Write a config and kernels to start from",
                                 "  ksweep init spmv mine && ksweep run mine/sweep.cfg\n"
                                 "  ksweep init workload mine    # for a problem of your own",
                                 2,
                                 2,
                                 NULL,
                                 init};
