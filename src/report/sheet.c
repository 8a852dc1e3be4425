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
    if (sheet->cells->len == sheet->heads->len &&
        !(sheet->heads->len && same(sheet->heads->pdata[0], head)))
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

void sheet_plain(const Sheet *sheet, const char *indent, GString *text) {
    ssize_t rows = (ssize_t)sheet_rows(sheet);
    g_autoptr(GArray) widths =
        g_array_new(false, false, sizeof(long)); /* negative to align right */
    for (size_t column = 0; column < sheet->heads->len; column++) {
        long width = 0;
        for (ssize_t row = sheet_is_blank(sheet, column) ? rows : -1; row < rows; row++)
            width = MAX(width, g_utf8_strlen(head_or_cell(sheet, row, column), -1));
        width *= sheet_is_numeric(sheet, column) ? -1 : 1;
        g_array_append_val(widths, width);
    }
    for (ssize_t row = rows ? -1 : 0; row < rows; row++) {
        g_autoptr(GString) line = g_string_new(indent);
        for (size_t column = 0; column < widths->len; column++) {
            long width = g_array_index(widths, long, column);
            const char *cell = head_or_cell(sheet, row, column);
            int padding = (int)(ABS(width) - g_utf8_strlen(cell, -1));
            if (width)
                g_string_append_printf(line, "%*s%s%*s  ", width < 0 ? padding : 0, "", cell,
                                       width < 0 ? 0 : padding, "");
        }
        append_printable(text, g_strchomp(line->str));
        g_string_append_c(text, '\n');
    }
}
