/* Checks a caller's sparse matrix, and names its first fault. A GPU looks at its own quickly, and
 * only one that it suspects is copied to the host. */
#include "ops/csr_rules.h"
#include "ops/memory.h"
#include "ops/planning.h"

enum { SHARED_FROM = 1 << 16 };

static void check_array(ksweep_plan *plan, const char *name, const void *array, size_t alignment) {
    if (!array)
        plan_give_up(plan, KSWEEP_BAD_ARGUMENT, "the matrix's %s is NULL", name);
    if ((uintptr_t)array % alignment)
        plan_give_up(plan, KSWEEP_BAD_ARGUMENT, "the matrix's %s is not aligned to %zu bytes", name,
                     alignment);
    if (plan->device->can_reach && !plan->device->can_reach(array))
        plan_give_up(plan, KSWEEP_BAD_ARGUMENT, "the matrix's %s is not in the %s's memory", name,
                     plan->device->name);
}

/* Of a sound row: its first entry that is outside the matrix or out of order, or -1. */
static int32_t first_stray_entry(const ksweep_sparse *a, int32_t row) {
    int32_t before = -1;
    for (int32_t i = a->row_start[row]; i < a->row_start[row + 1]; i++) {
        if (a->columns[i] <= before || a->columns[i] >= a->cols)
            return i;
        before = a->columns[i];
    }
    return -1;
}

static void report_stray_entry(ksweep_plan *plan, const ksweep_sparse *a, int32_t row) {
    const int32_t entry = first_stray_entry(a, row);
    if (entry < 0)
        return;
    const int32_t column = a->columns[entry];
    if (column < 0 || column >= a->cols)
        plan_give_up(plan, KSWEEP_BAD_ARGUMENT, "row %d has column %d, but columns go from 0 to %d",
                     row, column, a->cols - 1);
    plan_give_up(plan, KSWEEP_BAD_ARGUMENT,
                 "row %d has column %d after column %d; columns must ascend, with none twice", row,
                 column, a->columns[entry - 1]);
}

static void report_row(ksweep_plan *plan, const ksweep_sparse *a, int32_t row, bool is_triangle) {
    const RowFault fault = fault_of_row(a, row, is_triangle);
    const int32_t start = a->row_start[row], end = a->row_start[row + 1];
    if (fault == ROW_STARTS_WRONG)
        plan_give_up(plan, KSWEEP_BAD_ARGUMENT, "row_start[0] is %d, but indexes start at 0",
                     start);
    if (fault == ROW_ENDS_WRONG)
        plan_give_up(plan, KSWEEP_BAD_ARGUMENT, "row_start[%d] is %d, but nnz is %d", row + 1, end,
                     a->nnz);
    if (fault == ROW_RUNS_BACKWARDS)
        plan_give_up(plan, KSWEEP_BAD_ARGUMENT, "row_start[%d] is %d, less than the %d before it",
                     row + 1, end, start);
    report_stray_entry(plan, a, row);
    if (fault == ROW_OFF_DIAGONAL && start < end && a->columns[end - 1] > row)
        plan_give_up(plan, KSWEEP_BAD_ARGUMENT, "row %d has column %d, above the diagonal", row,
                     a->columns[end - 1]);
    if (fault == ROW_OFF_DIAGONAL)
        plan_give_up(plan, KSWEEP_BAD_ARGUMENT, "row %d has no entry on the diagonal", row);
    plan_give_up(plan, KSWEEP_BAD_ARGUMENT, "row %d has a zero on the diagonal", row);
}

static void check_on_host(ksweep_plan *plan, const ksweep_sparse *a, bool is_triangle) {
    int32_t first = a->rows;
#pragma omp parallel for reduction(min : first) num_threads(plan->threads) if (a->nnz > SHARED_FROM)
    for (int32_t row = 0; row < a->rows; row++) {
        const bool is_sound =
            fault_of_row(a, row, is_triangle) == ROW_SOUND && first_stray_entry(a, row) < 0;
        if (!is_sound && row < first)
            first = row;
    }
    if (first < a->rows)
        report_row(plan, a, first, is_triangle);
}

static void *download(ksweep_plan *plan, const void *array, int64_t count, size_t size) {
    void *host = plan_scratch(plan, (uint64_t)count, size);
    plan->device->copy(plan, host, array, (size_t)count * size);
    return host;
}

void check_csr(ksweep_plan *plan, const ksweep_sparse *a, bool is_triangle) {
    if (a->nnz < 0 || (a->nnz > 0 && a->rows == 0))
        plan_give_up(plan, KSWEEP_BAD_ARGUMENT, "a matrix of %d rows cannot have %d entries",
                     a->rows, a->nnz);
    if (a->rows == 0)
        return;
    check_array(plan, "row_start", a->row_start, sizeof(int32_t));
    if (a->nnz > 0) {
        check_array(plan, "columns", a->columns, sizeof(int32_t));
        check_array(plan, "values", a->values, plan->out[0].alignment);
    }
    const ksweep_device *device = plan->device;
    if (!device->suspects) {
        check_on_host(plan, a, is_triangle);
        return;
    }

    if (!device->suspects(plan, a, is_triangle))
        return;
    ksweep_sparse host = *a;
    host.row_start = download(plan, a->row_start, a->rows + INT64_C(1), sizeof(int32_t));
    host.columns = download(plan, a->columns, a->nnz, sizeof(int32_t));
    host.values = download(plan, a->values, a->nnz, datatype_of(a->type)->bytes);
    if (device->leave(plan->error) != KSWEEP_SUCCESS)
        plan_abandon(plan);
    check_on_host(plan, &host, is_triangle);
}
