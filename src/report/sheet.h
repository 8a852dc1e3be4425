/* A small table of finished texts, which each output format lays out in its own way. */
#pragma once

#include "report/table.h"

typedef struct {
    GPtrArray *heads;
    GPtrArray *cells; /* row by row */
} Sheet;

Sheet *sheet_new(void);
void sheet_free(Sheet *sheet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sheet, sheet_free)

/* Adds the next cell, which is a new column while the first row is being filled. */
void sheet_put(Sheet *sheet, const char *head, const char *text);
void sheet_put_number(Sheet *sheet, const char *head, double number);

/* Puts a row's cells of the table's columns that `wanted` accepts. */
void sheet_put_row(Sheet *sheet, const Table *table, const Row *row,
                   bool (*wanted)(const Column *column));

size_t sheet_rows(const Sheet *sheet);
const char *sheet_at(const Sheet *sheet, size_t row, size_t column);
const char *sheet_under(const Sheet *sheet, size_t row, const char *head); /* "" if it has none */
bool sheet_is_numeric(const Sheet *sheet, size_t column);
bool sheet_is_blank(const Sheet *sheet, size_t column);

void sheet_csv(const Sheet *sheet, GString *text);

/* Aligned for a terminal, without the blank columns. */
void sheet_plain(const Sheet *sheet, const char *indent, GString *text);

/* Text for a terminal: control characters, but for line breaks and tabs, become '?'. */
void append_printable(GString *text, const char *raw);
