#include "report/pack.h"
#include "cli/cli.h"

static char *out;

static int pack(char **folders, GError **error) {
    if (!out || !(g_str_has_suffix(out, ".tar.gz") || g_str_has_suffix(out, ".tgz"))) {
        error_set(error, ERROR_USAGE, "say where the artifact goes: --out NAME.tar.gz");
        return EXIT_USAGE;
    }
    if (g_file_test(out, G_FILE_TEST_EXISTS)) {
        error_set(error, ERROR_USAGE, "%s exists already; remove it, or choose another --out", out);
        return EXIT_USAGE;
    }
    find_result_folders(folders);
    g_autoptr(Journal) journal = journal_open((const char *const *)folders, false, error);
    if (!journal)
        return EXIT_USAGE;
    g_autoptr(Table) table = table_new(journal, 0);
    if (!pack_write(table, out, error))
        return EXIT_PROBLEM;
    g_autofree char *words = describe_counts(count_runs(table, NULL));
    say("%s\nArtifact: %s", words, out);
    return EXIT_OK;
}

const CliCommand pack_command = {
    "pack",
    "DIR",
    "Put a sweep's config, sources and journal in one archive",
    "  ksweep pack results/sweep --out artifact.tar.gz",
    1,
    1,
    (const GOptionEntry[]){
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &out, "The archive to write", "NAME.tar.gz"}, {0}},
    pack};
