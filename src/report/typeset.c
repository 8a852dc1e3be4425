/* A paper's table in LaTeX and in Markdown. */
#include "report/paper.h"

enum { ROWS_A_PIECE = 50, LONGEST_CELL = 36, LONGEST_HEAD = 11 };

static const Emphasis *emphasis_at(const PaperTable *paper, size_t row, size_t column) {
    return &g_array_index(paper->emphases, Emphasis, row * paper->sheet->heads->len + column);
}

/* Where its cells are numbers, or say why a run has none. */
static bool is_aligned_right(const Sheet *sheet, size_t column) {
    for (size_t row = 0; row < sheet_rows(sheet); row++) {
        const char *cell = sheet_at(sheet, row, column);
        if (cell[strspn(cell, "0123456789.,-")] && !find_named(status_names, "", cell, NULL))
            return false;
    }
    return column > 0;
}

static bool has_long_cell(const Sheet *sheet, size_t column) {
    for (size_t row = 0; row < sheet_rows(sheet); row++)
        if (g_utf8_strlen(sheet_at(sheet, row, column), -1) > LONGEST_CELL)
            return true;
    return false;
}

/* The letter of its footnote, among `remarks`. */
static Short letter_of(GPtrArray *remarks, const char *remark) {
    Short letter;
    guint place = remarks->len;
    if (!g_ptr_array_find(remarks, remark, &place))
        g_ptr_array_add(remarks, (char *)remark);
    g_snprintf(letter.text, sizeof letter.text, place < 26 ? "%c" : "%c%u", 'a' + place % 26,
               place / 26);
    return letter;
}

/* A long one gets a line for every word or two. */
static void append_head(const char *head, bool right, GString *text) {
    g_auto(GStrv) words = g_strsplit(head, " ", -1);
    size_t length = 0;
    g_string_append_printf(text, "\\shortstack[%c]{\\strut{}", right ? 'r' : 'l');
    for (char **word = words; *word; word++) {
        const bool breaks = length && length + strlen(*word) > LONGEST_HEAD;
        if (length)
            g_string_append(text, breaks ? "\\\\\\strut{}" : " ");
        length = (breaks ? 0 : length) + strlen(*word) + 1;
        latex_append(text, *word);
    }
    g_string_append_c(text, '}');
}

static void begin_tabular(const Sheet *sheet, GString *text) {
    const guint width = sheet->heads->len;
    g_string_append(text, "\\sbox0{\\begin{tabular}{@{}");
    for (guint column = 0; column < width; column++)
        if (has_long_cell(sheet, column))
            g_string_append_printf(text, "p{%.2f\\linewidth}", column ? 0.75 / (width - 1) : 0.4);
        else
            g_string_append_c(text, is_aligned_right(sheet, column) ? 'r' : 'l');
    g_string_append(text, "@{}}\n\\toprule\n");
    for (guint column = 0; column < width; column++) {
        append_head(sheet->heads->pdata[column], is_aligned_right(sheet, column), text);
        g_string_append(text, column + 1 < width ? " & " : " \\\\\n\\midrule\n");
    }
}

static void append_latex_row(const PaperTable *paper, size_t row, GPtrArray *remarks,
                             GString *text) {
    for (size_t column = 0; column < paper->sheet->heads->len; column++) {
        const Emphasis *emphasis = emphasis_at(paper, row, column);
        g_string_append(text, column ? " & " : "");
        if (g_utf8_strlen(sheet_at(paper->sheet, row, column), -1) > LONGEST_CELL)
            g_string_append(text, "\\rightskip0pt plus1fil{}");
        g_string_append(text, emphasis->bold ? "\\textbf{" : "");
        latex_append(text, sheet_at(paper->sheet, row, column));
        g_string_append(text, emphasis->bold ? "}" : "");
        if (emphasis->remark)
            g_string_append_printf(text, "\\rlap{\\textsuperscript{%s}}",
                                   letter_of(remarks, emphasis->remark).text);
    }
    g_string_append(text, " \\\\\n");
}

/* A wide table shrinks to the line. A long one comes in pieces, between which a page may break. */
void table_latex(const PaperTable *paper, GString *text) {
    const size_t rows = sheet_rows(paper->sheet);
    g_autoptr(GPtrArray) remarks = g_ptr_array_new();
    g_string_append(text,
                    "% " PAPER_SIGNATURE " \\input this, with \\usepackage{booktabs,graphicx}.\n"
                    "\\begingroup\\footnotesize\\centering\\setlength{\\tabcolsep}{4pt}%\n");
    g_string_append(text, LATEX_CHARACTERS);
    if (*paper->title) {
        latex_append(g_string_append(text, "\\textit{"), paper->title);
        g_string_append(text, "}\\par\\nopagebreak\\smallskip\n");
    }
    for (size_t row = 0; row < rows; row++) {
        if (row % ROWS_A_PIECE == 0)
            begin_tabular(paper->sheet, text);
        append_latex_row(paper, row, remarks, text);
        if (row + 1 == rows || (row + 1) % ROWS_A_PIECE == 0)
            g_string_append(text, "\\bottomrule\n\\end{tabular}}%\n"
                                  "\\ifdim\\wd0>\\linewidth\\resizebox{\\linewidth}{!}{\\usebox0}"
                                  "\\else\\usebox0\\fi\\par\\smallskip\n");
    }
    FOR_EACH(const char, remark, remarks) {
        g_string_append_printf(text, "\\textsuperscript{%s}", letter_of(remarks, remark).text);
        latex_append(text, remark);
        g_string_append(text, ".\n");
    }
    g_string_append(text, "\\par\\endgroup\n");
}

static void markdown_append(GString *text, const char *raw) {
    for (; *raw; raw++) {
        if (strchr("\\`*_[]<>|&$~#!", *raw))
            g_string_append_c(text, '\\');
        g_string_append_c(text, g_ascii_iscntrl(*raw) ? ' ' : *raw);
    }
}

void table_markdown(const PaperTable *paper, GString *text) {
    const Sheet *sheet = paper->sheet;
    g_string_append(text, "<!-- " PAPER_SIGNATURE " -->\n\n");
    markdown_append(text, paper->title);
    g_string_append(text, *paper->title ? "\n\n|" : "|");
    FOR_EACH(const char, head, sheet->heads) {
        markdown_append(g_string_append_c(text, ' '), head);
        g_string_append(text, " |");
    }
    g_string_append(text, "\n|");
    for (size_t column = 0; column < sheet->heads->len; column++)
        g_string_append(text, is_aligned_right(sheet, column) ? "---:|" : "---|");
    for (size_t row = 0; row < sheet_rows(sheet); row++) {
        g_string_append(text, "\n|");
        for (size_t column = 0; column < sheet->heads->len; column++) {
            const Emphasis *emphasis = emphasis_at(paper, row, column);
            markdown_append(g_string_append(text, emphasis->bold ? " **" : " "),
                            sheet_at(sheet, row, column));
            g_string_append(text, emphasis->bold ? "**" : "");
            if (emphasis->remark) {
                markdown_append(g_string_append(text, " ("), emphasis->remark);
                g_string_append_c(text, ')');
            }
            g_string_append(text, " |");
        }
    }
    g_string_append_c(text, '\n');
}
