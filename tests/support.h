/* Tests start in the checkout. Each suite gives its tests a scratch folder of their own as the
 * working directory, with a cache inside it. */
#pragma once

#include "base/base.h"

#include <criterion/criterion.h>

#define SUITE(name) TestSuite(name, .init = enter_scratch, .fini = leave_scratch)
void enter_scratch(void);
void leave_scratch(void);

/* Tests run side by side. With pinned threads they would all crowd onto the first core, and the
 * ceilings would take much of their time. So they have those only after this, or in such a suite.
 */
void time_as_users_do(void);
#define TIMING_SUITE(name) TestSuite(name, .init = enter_scratch_for_timing, .fini = leave_scratch)
void enter_scratch_for_timing(void);

/* Results are interned, so tests free nothing. */
const char *format(const char *pattern, ...) G_GNUC_PRINTF(1, 2);
const char *checkout(const char *relative);
const char *read_text(const char *path);
void write_text(const char *path, const char *text);
bool exists(const char *path);

typedef struct {
    int status; /* 128 + the signal, if one killed it */
    const char *out, *err;
} Ran;

/* Runs a line of sh, in which `ksweep` is the one under test. */
Ran sh(const char *pattern, ...) G_GNUC_PRINTF(1, 2);

/* The same, where the line must end with `status`. */
#define expect_sh(expected, ...) expect_status(expected, sh(__VA_ARGS__), __FILE__, __LINE__)
Ran expect_status(int expected, Ran ran, const char *file, int line);

#define expect_has(text, part) cr_expect(strstr(text, part), "\"%s\" is not in: %s", part, text)

/* Writes NAME.cfg: a quick SpMV sweep with no figures, and these settings. */
void write_config(const char *name, const char *settings);

/* One sample, and with WITHOUT_GUARDS set, no guards. */
const char *quick_measure(void);

/* Writes c.cfg for a workload: quick, on the CPU and with no figures, unless the settings say
 * otherwise. */
void write_sweep(const char *workload, const char *settings);

/* Runs that too, which must end with `status`, and returns its rows. */
const json_t *sweep(int status, const char *workload, const char *settings);

/* Copies tests/kernels here, and returns a kernel entry for one of its faults. */
const char *faulty(const char *name, const char *file, int fault);

/* A table as an array of objects, by its header. It lasts as long as the test. */
const json_t *parse_table(const char *text, char separator);
const json_t *read_csv(const char *path);
#define FOR_RECORDS(record, table)                       \
    for (struct {                                        \
             const json_t *all;                          \
             size_t at;                                  \
             bool more;                                  \
         } record##_loop = {table, 0, true};             \
         record##_loop.more; record##_loop.more = false) \
        for (const json_t *(record);                     \
             ((record) = json_array_get(record##_loop.all, record##_loop.at)); record##_loop.at++)

const char *cell(const json_t *row, const char *column);
double cell_number(const json_t *row, const char *column); /* NaN where it is empty */
const json_t *find_record(const json_t *table, const char *column, const char *value);
size_t count_records(const json_t *table, const char *column, const char *value);

/* A folder's journal records of one type, oldest first. */
const json_t *journal_records(const char *folder, const char *type);

/* These skip the test, with the reason, where it cannot run. */
void need_gpu(void);
void need_opencl(void);
void need_python(const char *packages);
void need_program(const char *name);
const char *need_shared(const char *relative);

/* A copy of ksweep whose GPUs are stand-ins, and whose GPU kernels are the CPU's. */
const char *with_gpus(const char *models, int together);
