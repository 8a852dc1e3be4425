#include "workloads/program/dump.h"

#include "base/precision.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>

enum { MOST_LISTED = 100000, LONGEST_LINE = 200 };

static const Dumped *array_at(const Dump *dump, guint index) {
    return &g_array_index(dump->arrays, Dumped, index);
}

static bool read_times(const char *line, Dump *dump) {
    const int fields = sscanf(line, "time %la %la %la %ld", &dump->seconds, &dump->transfer,
                              &dump->allocation, &dump->launches);
    return fields == 4 && dump->seconds > 0;
}

/* Returns whether it has come to the last line, which has the times. */
static bool read_report(const char *at, size_t left, Dump *dump) {
    while (left) {
        const char *line_end = memchr(at, '\n', MIN(left, LONGEST_LINE));
        if (!line_end)
            return false;
        g_autofree char *line = g_strndup(at, line_end - at);
        if (read_times(line, dump))
            return true;
        Dumped array = {.values = line_end + 1};
        left -= array.values - at;
        if (sscanf(line, "array %63s %zu", array.name, &array.count) != 2 ||
            array.count > left / sizeof(double))
            return false;
        g_array_append_val(dump->arrays, array);
        dump->values += array.count;
        at = array.values + array.count * sizeof(double);
        left -= array.count * sizeof(double);
    }
    return false;
}

Dump *dump_read(int descriptor, GError **error) {
    g_autoptr(Dump) dump = g_new0(Dump, 1);
    dump->arrays = g_array_new(false, false, sizeof(Dumped));
    dump->file = g_mapped_file_new_from_fd(descriptor, false, error);
    if (!dump->file)
        return NULL;
    if (read_report(g_mapped_file_get_contents(dump->file), g_mapped_file_get_length(dump->file),
                    dump))
        return g_steal_pointer(&dump);
    error_set(
        error, ERROR_FAILED,
        "it timed nothing; it must include <polybench.h>, and use polybench_start_instruments "
        "and polybench_stop_instruments");
    return NULL;
}

void dump_free(Dump *dump) {
    g_clear_pointer(&dump->file, g_mapped_file_unref);
    g_array_unref(dump->arrays);
    g_free(dump);
}

static double value_at(const Dumped *array, size_t index) {
    double value;
    memcpy(&value, array->values + index * sizeof value, sizeof value);
    return value;
}

bool dump_is_finite(const Dump *dump, GError **error) {
    for (guint a = 0; a < dump->arrays->len; a++) {
        const Dumped *array = array_at(dump, a);
        for (size_t i = 0; i < array->count; i++) {
            const double value = value_at(array, i);
            if (!isfinite(value))
                return fail(error, "it holds %s, first in %s[%zu]",
                            isnan(value) ? "NaN" : "an infinity", array->name, i);
        }
    }
    return true;
}

/* A geometric mean, since a few huge values must not hide errors in all others. */
static Tolerance tolerance_for(const Dumped *reference, Tolerance tolerance) {
    if (!isnan(tolerance.absolute))
        return tolerance;
    double exponents = 0, count = 0;
    for (size_t i = 0; i < reference->count; i++)
        if (value_at(reference, i) != 0) {
            exponents += ilogb(value_at(reference, i));
            count++;
        }
    tolerance.absolute = count > 0 ? tolerance.relative * exp2(exponents / count) : 0;
    return tolerance;
}

static double fraction_of(double value, double wanted, Tolerance tolerance) {
    return error_fraction(value - wanted, tolerance.absolute + tolerance.relative * fabs(wanted));
}

static bool compare_array(const Dumped *array, const Dumped *reference, Tolerance tolerance,
                          double *fraction, GError **error) {
    if (array->count != reference->count)
        return fail_as(error, ERROR_WRONG, "it dumps %zu values of %s, and the reference %zu",
                       array->count, reference->name, reference->count);
    size_t wrong = 0, first = 0;
    double largest = 0;
    tolerance = tolerance_for(reference, tolerance);
    for (size_t i = 0; i < array->count; i++) {
        double value = value_at(array, i), wanted = value_at(reference, i),
               its = fraction_of(value, wanted, tolerance);
        *fraction = fmax(*fraction, its);
        if (its > 1) {
            if (!wrong)
                first = i;
            wrong++;
            largest = isnan(value) ? INFINITY : fmax(largest, fabs(value - wanted));
        }
    }
    return !wrong ||
           fail_as(error, ERROR_WRONG,
                   "%s differs in %zu of %zu values (%.3g%%), first at index %zu, where it is "
                   "%.17g and not %.17g; the largest error is %.3g",
                   reference->name, wrong, array->count, 100 * (double)wrong / (double)array->count,
                   first, value_at(array, first), value_at(reference, first), largest);
}

bool dump_compare(const Dump *dump, const Dump *reference, Tolerance tolerance, double *fraction,
                  GError **error) {
    if (dump->arrays->len != reference->arrays->len)
        return fail_as(error, ERROR_WRONG,
                       "it dumps %s inside polybench_prevent_dce, and the reference %u",
                       text_count(dump->arrays->len, "array").text, reference->arrays->len);
    bool right = true;
    for (guint a = 0; a < dump->arrays->len; a++) {
        GError **first_error = right ? error : NULL;
        right &= compare_array(array_at(dump, a), array_at(reference, a), tolerance, fraction,
                               first_error);
    }
    return right;
}

void dump_list(const Dump *dump, const Dump *reference, Tolerance tolerance, GString *text) {
    double fraction = 0;
    bool all = dump_compare(dump, reference, tolerance, &fraction, NULL);
    size_t listed = 0;
    g_string_append(text, "array\tindex\tvalue\treference\n");
    for (guint a = 0; a < MIN(dump->arrays->len, reference->arrays->len); a++) {
        const Dumped *array = array_at(dump, a), *wanted = array_at(reference, a);
        Tolerance its = tolerance_for(wanted, tolerance);
        for (size_t i = 0; i < MIN(array->count, wanted->count) && listed < MOST_LISTED; i++)
            if (all || fraction_of(value_at(array, i), value_at(wanted, i), its) > 1) {
                g_string_append_printf(text, "%s\t%zu\t%.17g\t%.17g\n", wanted->name, i,
                                       value_at(array, i), value_at(wanted, i));
                listed++;
            }
    }
}
