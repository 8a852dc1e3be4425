#include "base/files.h"
#include "cli/cli.h"

static int init(char **operands, GError **error) {
    const Workload *workload = workload_find(operands[0], error);
    if (!workload)
        return EXIT_USAGE;
    g_autofree char *start = installed_path("share/ksweep/configs/start/%s", workload->name);
    g_autoptr(GPtrArray) files = list_folder(start, "*");
    for (int writing = 0; writing < 2; writing++)
        FOR_EACH(const char, file, files) {
            g_autofree char *path = g_build_filename(operands[1], strrchr(file, '/') + 1, NULL);
            g_autofree char *text = NULL;
            if (!writing && g_file_test(path, G_FILE_TEST_EXISTS))
                error_set(error, ERROR_USAGE, "%s exists; choose another folder", path);
            if (*error || (writing && !(g_file_get_contents(file, &text, NULL, error) &&
                                        write_file(path, text, strlen(text), error))))
                return EXIT_PROBLEM;
        }
    g_autofree char *config = g_build_filename(operands[1], "sweep.cfg", NULL);
    g_autofree char *word = text_shell_word(config);
    say("Wrote sweep.cfg, kernel.c and kernel.cu. Now: ksweep run %s", word);
    return EXIT_OK;
}

const CliCommand init_command = {"init",
                                 "WORKLOAD DIR",
                                 "Write a config and kernels to start from",
                                 "  ksweep init spmv mine && ksweep run mine/sweep.cfg",
                                 2,
                                 2,
                                 NULL,
                                 init};
