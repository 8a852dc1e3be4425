/* The summary as a booktabs table, to \input or to compile by itself. */
#include "report/paper.h"

#define PARTIAL "\x01" /* stands for the dagger until the text is escaped */

/* As in SELL-C-σ. LaTeX's usual fonts have these only in mathematics. */
static const char *greek_command(gunichar character) {
    static const char *const small[] = {"alpha",   "beta",   "gamma",    "delta", "varepsilon",
                                        "zeta",    "eta",    "theta",    "iota",  "kappa",
                                        "lambda",  "mu",     "nu",       "xi",    "mathit{o}",
                                        "pi",      "rho",    "varsigma", "sigma", "tau",
                                        "upsilon", "varphi", "chi",      "psi",   "omega"};
    static const char *const capital[G_N_ELEMENTS(small)] = {
        [2] = "Gamma", "Delta",        [7] = "Theta", [10] = "Lambda", [13] = "Xi",
        [15] = "Pi",   [18] = "Sigma", [21] = "Phi",  [23] = "Psi",    "Omega"};
    enum { SMALL_ALPHA = 0x3b1, CAPITAL_ALPHA = 0x391 };
    if (character - SMALL_ALPHA < G_N_ELEMENTS(small))
        return small[character - SMALL_ALPHA];
    if (character - CAPITAL_ALPHA < G_N_ELEMENTS(capital))
        return capital[character - CAPITAL_ALPHA];
    return NULL;
}

void latex_append(GString *text, const char *raw) {
    static const char *const commands[128] = {['\\'] = "\\textbackslash{}",
                                              ['~'] = "\\textasciitilde{}",
                                              ['^'] = "\\textasciicircum{}",
                                              ['<'] = "\\textless{}",
                                              ['>'] = "\\textgreater{}",
                                              ['|'] = "\\textbar{}",
                                              ['"'] = "\\texttt{\\char34}",
                                              ['`'] = "\\textasciigrave{}",
                                              ['\''] = "\\textquotesingle{}",
                                              ['['] = "{[}",
                                              ['*'] = "{*}",
                                              [1] = "\\rlap{$^\\dagger$}"};
    for (; *raw; raw = g_utf8_next_char(raw)) {
        gunichar character = g_utf8_get_char(raw);
        if (greek_command(character))
            g_string_append_printf(text, "$\\%s$", greek_command(character));
        else if (character >= 128)
            g_string_append_printf(text, "\\ksweepchar{%.*s}{%04X}",
                                   (int)(g_utf8_next_char(raw) - raw), raw, character);
        else if (commands[character])
            g_string_append(text, commands[character]);
        else if (strchr("#$%&_{}", *raw))
            g_string_append_printf(text, "\\%c\\allowbreak{}", *raw);
        else if (starts_with(raw, "--")) /* which would become a dash */
            g_string_append(text, "-{}");
        else
            g_string_append_c(text, g_ascii_iscntrl(*raw) ? ' ' : *raw);
    }
}

const char LATEX_CHARACTERS[] = "% A letter that pdfLaTeX does not know is shown by its number.\n"
                                "\\def\\ksweepchar#1#2{\\ifdefined\\Umathcode#1\\else\\ifcsname "
                                "u8:\\detokenize{#1}\\endcsname#1\\else[U+#2]\\fi\\fi}%\n";

/* Those of a facet's sheet that every facet has. */
static const char *const heads[] = {"Kernel", "Speed-up", "Cases", "Wins", "Losses", "Failed"};
enum { COLUMNS = G_N_ELEMENTS(heads) };

static void end_cell(GString *text, size_t column) {
    g_string_append(text, column + 1 < COLUMNS ? " & " : " \\\\\n");
}

/* A paragraph as wide as the table, which takes no part in deciding that width. */
static void append_spanning(GString *text, const char *latex) {
    g_string_append_printf(text,
                           "\\multicolumn{%d}{@{}l@{}}{\\rlap{\\parbox[t]{\\linewidth}{"
                           "\\raggedright %s\\strut}}} \\\\\n",
                           COLUMNS, latex);
}

static bool append_facet(GString *text, const Table *table, const Facet *facet) {
    g_autofree char *title = facet_title(table, facet);
    g_autoptr(Sheet) sheet = facet_sheet(facet, PARTIAL);
    g_autoptr(GString) heading = g_string_new("\\itshape ");
    bool partial = false;
    latex_append(heading, title);
    g_string_append(text, "\\midrule\n");
    append_spanning(text, heading->str);
    for (size_t row = 0; row < sheet_rows(sheet); row++) {
        partial |= strstr(sheet_under(sheet, row, "Speed-up"), PARTIAL) != NULL;
        g_string_append(text, "\\raggedright\\hangindent1em ");
        for (size_t column = 0; column < COLUMNS; column++) {
            const char *cell = sheet_under(sheet, row, heads[column]);
            latex_append(text, *cell ? cell : "-");
            end_cell(text, column);
        }
    }
    return partial;
}

void summary_latex(const Table *table, const GPtrArray *facets, GString *text) {
    g_string_append(
        text, "% Written by ksweep. \\input this inside a table, with \\usepackage{booktabs}, or "
              "compile it alone.\n"
              "\\ifdefined\\section\\else\n"
              "  "
              "\\documentclass{article}\\usepackage{booktabs}\\begin{document}\\def\\ksweepalone{}"
              "\\noindent\n"
              "\\fi\n"
              "\\begingroup\\footnotesize\\setlength{\\tabcolsep}{2pt}%\n");
    g_string_append(text, LATEX_CHARACTERS);
    g_string_append(
        text, "\\begin{tabular*}{\\linewidth}{@{\\extracolsep{\\fill}}p{0.34\\linewidth}rrrrr@{}}\n"
              "\\toprule\n");
    for (size_t column = 0; column < COLUMNS; column++) {
        g_string_append(text, heads[column]);
        end_cell(text, column);
    }
    bool partial = false;
    FOR_EACH(const Facet, facet, facets)
        partial |= append_facet(text, table, facet);
    g_string_append(text, "\\bottomrule\n");
    if (partial)
        append_spanning(text, "$^\\dagger$A geometric mean over fewer cases than its neighbours'.");
    g_string_append(text,
                    "\\end{tabular*}\\endgroup\n\\ifdefined\\ksweepalone\\end{document}\\fi\n");
}
