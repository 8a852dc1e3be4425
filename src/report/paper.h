/* Tables and numbers for a paper: what the config's `tables` asks for, in LaTeX and Markdown. */
#pragma once

#include "report/summary.h"

/* What sets one cell apart. */
typedef struct {
    bool bold;
    const char *remark; /* interned, for a footnote; or NULL */
} Emphasis;

typedef struct {
    char *name, *title;
    Sheet *sheet;
    GArray *emphases; /* one for each cell */
} PaperTable;

bool tables_check(const Table *table, const json_t *tables, GError **error);

/* An array of PaperTable: those tables or, where `tables` is no array, the default ones. */
GPtrArray *tables_make(const Table *table, const json_t *tables, GError **error);

/* typeset.c */
#define PAPER_SIGNATURE "Written by ksweep."
void table_latex(const PaperTable *paper, GString *text);
void table_markdown(const PaperTable *paper, GString *text);

/* macros.c */
void macros_latex(const Table *table, const GPtrArray *facets, GString *text);

/* latex.c */
void latex_append(GString *text, const char *raw);
extern const char LATEX_CHARACTERS[]; /* defines what that uses */
