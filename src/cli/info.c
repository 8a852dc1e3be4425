#include "cli/cli.h"
#include "matrix/matrix.h"

#include <math.h>

static void describe(const char *file, const Matrix *matrix, GString *text) {
    MatrixSummary summary = matrix_summarise(matrix);
    g_autofree char *name = g_utf8_make_valid(file, -1);
    csv_append_text(text, name);
    g_string_append_printf(text, ",%d,%d,%d,%s,%s,%.15g,%.15g,%d,%.6g,%d,%.6g,%d" CSV_LINE_END,
                           matrix->rows, matrix->cols, matrix->nnz, field_names[matrix->field],
                           symmetry_names[matrix->symmetry], isnan(summary.sum) ? NAN : summary.sum,
                           fabs(summary.frobenius), summary.shortest_row, summary.row_mean,
                           summary.longest_row, summary.row_deviation, summary.empty_rows);
}

static int info(char **files, GError **error) {
    g_autoptr(GString) text =
        g_string_new("file,rows,cols,nnz,field,symmetry,sum,frobenius,row_min,row_mean,row_max,row_"
                     "stddev,empty_rows" CSV_LINE_END);
    int status = EXIT_OK;
    for (; *files; files++) {
        g_autoptr(GError) problem = NULL;
        g_autoptr(Matrix) matrix = matrix_read(*files, *files, &problem);
        if (matrix)
            describe(*files, matrix, text);
        print(text);
        g_string_truncate(text, 0);
        if (!matrix) {
            say("ksweep: %s", problem->message);
            status = EXIT_PROBLEM;
        }
    }
    return status;
}

const CliCommand info_command = {"info",
                                 "MATRIX...",
                                 "Load matrices, and print their sizes and sums as CSV",
                                 "  ksweep info data/*.mtx bcsstk16.tar.gz",
                                 1,
                                 G_MAXINT,
                                 NULL,
                                 info};
