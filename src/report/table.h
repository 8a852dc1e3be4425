/* The current plan's runs with their results, as rows and named columns. Every table and figure is
 * made from this, and so knows no workload. */
#pragma once

#include "base/text.h"
#include "journal/journal.h"

typedef struct {
    const PlannedCase *c;
    const PlannedRun *run;
    const char *model;      /* of the device; "" before anything is measured */
    const Result *result;   /* NULL where the run is still to do */
    const Result *baseline; /* what `speedup` is against */
    Estimate speedup;
    bool best;        /* of its kernel's tunings on this case */
    bool unconfirmed; /* they are all done, but the best is not yet measured again */
    bool left_behind; /* its case has since been run where there is no device of its model */
} Row;

static inline bool row_ok(const Row *row) {
    return row->result && row->result->status == STATUS_OK;
}

/* Both are ok. */
static inline bool row_is_faster(const Row *row, const Row *than) {
    return row->result->time.value < than->result->time.value;
}

static inline bool row_is_to_do(const Row *row) {
    return !row->result && !row->left_behind;
}

static inline const Row *row_first_of_case(const Row *row) {
    return row - (row->run - row->c->list->runs);
}

/* How many of `count` rows of a case, from the first on, are of that one's kernel. */
static inline size_t rows_of_kernel(const Row *rows, size_t count) {
    size_t own = 1;
    while (own < count && rows[own].run->kernel == rows->run->kernel)
        own++;
    return own;
}

/* Has bounds even where the samples are too few for a 95% interval: for verdicts, not for print. */
Estimate rough_speedup(const Result *baseline, const Result *result);

/* Text, or else a number, or with NaN nothing. */
typedef struct {
    const char *text;
    double number;
} Cell;

typedef struct Table Table;
typedef struct Column Column;

typedef enum {
    COLUMN_CASE,      /* says which case a run belongs to: the sweep, and its axes */
    COLUMN_RUN,       /* which run of the case it is */
    COLUMN_PARAMETER, /* one of its tuning values */
    COLUMN_ALIAS,     /* `input` or `size`, under the workload's name for it */
    COLUMN_FACT,      /* a metric that a workload or a kernel has declared */
    COLUMN_RESULT,
} ColumnRole;

struct Column {
    const char *name, *label; /* the label is for a figure's axis, with the unit */
    ColumnRole role;
    int field;       /* columns.c's own */
    const char *key; /* of the axis, parameter or fact */
};

struct Table {
    const Journal *journal;
    GArray *rows; /* in the plan's order; those of a case on one device model are neighbours */
    GPtrArray *columns; /* in the order of results.csv */
    int all_threads;    /* what threads = "all" is shown as before it has run; 0 for the word */
    GPtrArray *owned;   /* cases and lists of runs that searches have made longer */
};

Table *table_new(const Journal *journal, int all_threads);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

#define FOR_ROWS(row, table)                       \
    for (Row * (row) = (Row *)(table)->rows->data; \
         (table)->rows->len && (row) < (Row *)(table)->rows->data + (table)->rows->len; (row)++)

/* columns.c */
GPtrArray *columns_for(const Journal *journal);
const Column *table_column(const Table *table, const char *name, GError **error);
GPtrArray *table_columns_where(const Table *table, bool (*wanted)(const Column *column));
Cell table_cell(const Table *table, const Row *row, const Column *column);

/* A cell as a number, also where it is an axis's or a parameter's text. NaN if it is none. */
double table_number(const Table *table, const Row *row, const Column *column);

/* A cell as interned text. */
const char *table_text(const Table *table, const Row *row, const Column *column);

/* Both give "" for NaN. */
Short number_text(double number);
Short speedup_text(double speedup);

/* Whole programs have no throughput. They are judged by their time, each for itself. */
static inline bool sweep_has_rate(const PlannedSweep *sweep) {
    return !same(sweep->rate, "time_s");
}

/* The column that says how large a sweep's inputs are. */
const char *sweep_measure_of_size(const PlannedSweep *sweep);

/* The time of a call at the device's measured limits. */
double row_least_time(const Row *row);
double row_ceiling_fraction(const Row *row); /* NaN where no ceiling applies */

/* Its flags that qualify a speed-up, or "". `result` may be NULL. Interned. */
const char *result_doubt(const Result *result);

/* The same, after those of other results. */
const char *doubts_add(const char *doubt, const Result *result);

#define VARYING_BASELINE "the fastest baseline"

/* Its baseline's label, with that: "blas (old-core)". Interned. */
const char *row_baseline_name(const Row *row);

/* "bcsstk16", "gen:rmat 64Ki" */
char *row_input_name(const Row *row);

static inline bool column_is_identity(const Column *column) {
    return column->role <= COLUMN_PARAMETER;
}

static inline bool column_is_of_case(const Column *column) {
    return column->role == COLUMN_CASE;
}

/* Whether a column is an axis of the case other than its input and size. Figures and means never
 * mix the values of one. */
bool column_is_facet(const Column *column);

/* The row's values in some columns, in words: "NVIDIA H100, f64, hot". */
char *row_describe(const Table *table, const Row *row, const GPtrArray *columns);

/* Appends, each after a space, the row's values in those columns in which any of `others` has
 * another. They are for names of files and macros. */
void row_append_differences(const Table *table, const Row *row, const GPtrArray *others,
                            const GPtrArray *columns, GString *words);
