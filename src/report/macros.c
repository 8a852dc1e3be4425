/* The headline numbers as LaTeX macros, so that a paper's text cannot drift from its data. */
#include "report/figure.h"
#include "report/paper.h"

#include <math.h>

enum { MOST_FACETS = 200 };

static const char PREAMBLE[] =
    "% " PAPER_SIGNATURE
    " \\input this in the preamble, and write \\ksweep{KEY} with a key from below.\n"
    "\\providecommand\\ksweepflag[1]{\\textsuperscript{[#1]}}\n"
    "\\def\\ksweepdefine#1{\\expandafter\\def\\csname ksweep:\\detokenize{#1}\\endcsname}\n"
    "\\DeclareRobustCommand\\ksweep[1]{\\ifcsname ksweep:\\detokenize{#1}\\endcsname\n"
    "  \\csname ksweep:\\detokenize{#1}\\endcsname\n"
    "  \\else\\PackageError{ksweep}{The results have no \\detokenize{#1}}{macros.tex lists the "
    "keys.}\\fi}\n";

static void define(GString *text, const char *prefix, const char *key, const char *value,
                   const char *flag) {
    g_string_append_printf(text, "\\ksweepdefine{%s%s}{", prefix, key);
    latex_append(text, value);
    if (*flag) {
        latex_append(g_string_append(text, "\\ksweepflag{"), flag);
        g_string_append_c(text, '}');
    }
    g_string_append(text, "}\n");
}

static void define_count(GString *text, const char *prefix, const char *key, size_t count) {
    define(text, prefix, key, text_whole((int64_t)count).text, "");
}

static void define_tally(const Facet *facet, const Tally *tally, const char *prefix,
                         GString *text) {
    const size_t compared = tally->speedup.count;
    g_autoptr(GString) flag = g_string_new(tally->doubt);
    if (tally_is_partial(facet, tally))
        g_string_append_printf(flag, "%son %s", flag->len ? "; " : "",
                               text_count(compared, "case").text);
    if (compared) {
        define(text, prefix, "speedup", speedup_text(mean_value(tally->speedup)).text, flag->str);
        define(text, prefix, "least", speedup_text(tally->least).text, flag->str);
        define(text, prefix, "most", speedup_text(tally->most).text, flag->str);
    }
    define_count(text, prefix, "cases", compared);
    define_count(text, prefix, "wins", tally->wins);
    define_count(text, prefix, "losses", tally->losses);
    define_count(text, prefix, "failures", tally->failures);
    if (tally->best)
        define(text, prefix, "tuning", tally->tuning, "");
}

/* "f64-cold/", from the values in which it differs from the others; or "". */
static char *prefix_of(const Table *table, const GPtrArray *facets, const Facet *facet,
                       GHashTable *taken) {
    if (facets->len == 1)
        return g_strdup("");
    g_autoptr(GPtrArray) columns = table_columns_where(table, column_is_facet);
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    FOR_EACH(const Facet, other, facets)
        g_ptr_array_add(others, (Row *)other->first);
    g_autoptr(GString) words = g_string_new(NULL);
    row_append_differences(table, facet->first, others, columns, words);
    g_autofree char *name = unique_name(words->len ? words->str : facet->first->model, taken);
    return g_strconcat(name, "/", NULL);
}

void macros_latex(const Table *table, const GPtrArray *facets, GString *text) {
    g_autoptr(GHashTable) prefixes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_string_append(g_string_append(text, PREAMBLE), LATEX_CHARACTERS);
    for (guint i = 0; i < MIN(facets->len, MOST_FACETS); i++) {
        const Facet *facet = facets->pdata[i];
        g_autofree char *prefix = prefix_of(table, facets, facet, prefixes);
        g_autoptr(GHashTable) kernels =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        const char *baseline = facet->baseline ? facet->baseline : VARYING_BASELINE;
        g_string_append_c(text, '\n');
        define(text, prefix, "device", facet->first->model, "");
        define_count(text, prefix, "cases", facet->cases->len);
        if (facet->case_set)
            define(text, prefix, "baseline", baseline, "");
        FOR_EACH(const Tally, tally, facet->tallies) {
            if (!tally_is_headline(tally))
                continue;
            const char *ending = same(tally->tuning, BEST_PER_CASE) ? " best-per-case" : "";
            g_autofree char *words = g_strconcat(tally->kernel, ending, NULL);
            g_autofree char *kernel = unique_name(words, kernels);
            g_autofree char *of_kernel = g_strconcat(prefix, kernel, "/", NULL);
            define_tally(facet, tally, of_kernel, text);
        }
    }
}
