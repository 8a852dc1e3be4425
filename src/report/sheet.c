#include "report/sheet.h"

Sheet *sheet_new(void) {
    Sheet sheet = {g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(g_free)};
    return g_memdup2(&sheet, sizeof sheet);
}

void sheet_free(Sheet *sheet) {
    g_ptr_array_unref(sheet->heads);
    g_ptr_array_unref(sheet->cells);
    g_free(sheet);
}

void sheet_put(Sheet *sheet, const char *head, const char *text) {
    const bool has_one_row = sheet->cells->len == sheet->heads->len;
    const bool starts_next_row = sheet->heads->len && same(sheet->heads->pdata[0], head);
    if (has_one_row && !starts_next_row)
        g_ptr_array_add(sheet->heads, g_strdup(head));
    g_ptr_array_add(sheet->cells, g_strdup(text ? text : ""));
}

void sheet_put_number(Sheet *sheet, const char *head, double number) {
    sheet_put(sheet, head, number_text(number).text);
}

void sheet_put_row(Sheet *sheet, const Table *table, const Row *row,
                   bool (*wanted)(const Column *column)) {
    FOR_EACH(const Column, column, table->columns) {
        if (!wanted(column))
            continue;
        Cell cell = table_cell(table, row, column);
        sheet_put(sheet, column->name, cell.text ? cell.text : number_text(cell.number).text);
    }
}

size_t sheet_rows(const Sheet *sheet) {
    return sheet->heads->len ? sheet->cells->len / sheet->heads->len : 0;
}

const char *sheet_at(const Sheet *sheet, size_t row, size_t column) {
    return sheet->cells->pdata[row * sheet->heads->len + column];
}

const char *sheet_under(const Sheet *sheet, size_t row, const char *head) {
    guint column;
    if (!g_ptr_array_find_with_equal_func(sheet->heads, head, g_str_equal, &column))
        return "";
    return sheet_at(sheet, row, column);
}

bool sheet_is_numeric(const Sheet *sheet, size_t column) {
    for (size_t row = 0; row < sheet_rows(sheet); row++)
        if (*sheet_at(sheet, row, column) && !g_ascii_isdigit(*sheet_at(sheet, row, column)))
            return false;
    return true;
}

bool sheet_is_blank(const Sheet *sheet, size_t column) {
    for (size_t row = 0; row < sheet_rows(sheet); row++)
        if (*sheet_at(sheet, row, column))
            return false;
    return true;
}

/* The heads are row -1. */
static const char *head_or_cell(const Sheet *sheet, ssize_t row, size_t column) {
    return row < 0 ? sheet->heads->pdata[column] : sheet_at(sheet, row, column);
}

void sheet_csv(const Sheet *sheet, GString *text) {
    for (ssize_t row = -1; row < (ssize_t)sheet_rows(sheet); row++)
        for (size_t column = 0; column < sheet->heads->len; column++) {
            csv_append_text(text, head_or_cell(sheet, row, column));
            g_string_append(text, column + 1 < sheet->heads->len ? "," : CSV_LINE_END);
        }
}

void append_printable(GString *text, const char *raw) {
    for (; *raw; raw++)
        g_string_append_c(text, g_ascii_iscntrl(*raw) && !strchr("\n\t", *raw) ? '?' : *raw);
}

typedef struct {
    long width; /* 0 for a blank column */
    bool right;
} Alignment;

static Alignment alignment_of(const Sheet *sheet, size_t column) {
    Alignment alignment = {.right = sheet_is_numeric(sheet, column)};
    if (sheet_is_blank(sheet, column))
        return alignment;
    for (ssize_t row = -1; row < (ssize_t)sheet_rows(sheet); row++)
        alignment.width = MAX(alignment.width, g_utf8_strlen(head_or_cell(sheet, row, column), -1));
    return alignment;
}

static void append_aligned(GString *line, const char *cell, Alignment alignment) {
    const int padding = (int)(alignment.width - g_utf8_strlen(cell, -1));
    if (alignment.right)
        g_string_append_printf(line, "%*s%s  ", padding, "", cell);
    else
        g_string_append_printf(line, "%s%*s  ", cell, padding, "");
}

void sheet_plain(const Sheet *sheet, const char *indent, GString *text) {
    const ssize_t rows = (ssize_t)sheet_rows(sheet);
    if (!rows)
        return;
    g_autofree Alignment *alignments = g_new(Alignment, sheet->heads->len);
    for (size_t column = 0; column < sheet->heads->len; column++)
        alignments[column] = alignment_of(sheet, column);
    for (ssize_t row = -1; row < rows; row++) {
        g_autoptr(GString) line = g_string_new(indent);
        for (size_t column = 0; column < sheet->heads->len; column++)
            if (alignments[column].width)
                append_aligned(line, head_or_cell(sheet, row, column), alignments[column]);
        append_printable(text, g_strchomp(line->str));
        g_string_append_c(text, '\n');
    }
}
