#include "report/compare.h"
#include "cli/cli.h"
#include "report/report.h"

static char *out;
static double threshold = 0.1;

static int compare(char **operands, GError **error) {
    if (!(threshold >= 0 && threshold < 1)) {
        error_set(error, ERROR_USAGE, "--threshold is a fraction below 1: write 0.05 for 5%%");
        return EXIT_USAGE;
    }
    find_result_folders(operands);
    g_autoptr(Journal) old = journal_open((const char *[]){operands[0], NULL}, false, error);
    g_autoptr(Journal) new =
        old ? journal_open((const char *[]){operands[1], NULL}, false, error) : NULL;
    if (!new)
        return EXIT_USAGE;
    g_autoptr(Table) before = table_new(old, 0);
    g_autoptr(Table) after = table_new(new, 0);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *folder = out ? g_strdup(out) : g_build_filename(operands[1], "compare", NULL);
    if (!out && !report_check_links(folder, error))
        return EXIT_USAGE;
    bool regressed = false,
         written = compare_tables(before, after, threshold, folder, text, &regressed, error);
    print(text);
    if (written)
        say("Table and figures: %s/", folder);
    return regressed ? EXIT_PROBLEM : EXIT_OK;
}

const CliCommand compare_command = {
    "compare",
    "OLD NEW",
    "Say what became faster, slower or broken",
    "  ksweep compare results/before results/after --threshold 0.03",
    2,
    2,
    (const GOptionEntry[]){{"threshold", 0, 0, G_OPTION_ARG_DOUBLE, &threshold,
                            "The least change that counts; 0.1 by default", "FRACTION"},
                           {"out", 0, 0, G_OPTION_ARG_FILENAME, &out,
                            "Where the table and figures go; NEW/compare by default", "DIR"},
                           {0}},
    compare};
