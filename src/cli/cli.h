/* The commands. This layer alone prints, and alone decides the exit status. */
#pragma once

#include "plan/plan.h"
#include "report/table.h"

enum { EXIT_OK, EXIT_PROBLEM, EXIT_USAGE, EXIT_SIGNAL = 128 };

typedef struct {
    const char *name, *operands, *summary;
    const char *examples;
    int least, most; /* operands */
    const GOptionEntry *options;
    /* Returns the exit status. If it sets the error, that decides it. */
    int (*run)(char **operands, GError **error);
} CliCommand;

extern const CliCommand run_command, check_command, plan_command, report_command, status_command,
    compare_command, pack_command, prepare_command, submit_command, init_command, list_command,
    info_command;

/* console.c */
void console_start(void);
void console_progress(const char *stage, size_t done, size_t total, double left);
void say(const char *format, ...) G_GNUC_PRINTF(1, 2); /* a line on stderr */
void print(const GString *text);                       /* on stdout */

/* common.c */
typedef struct {
    size_t runs, missing, statuses[STATUSES], failures;
    size_t unconfirmed; /* tuned runs whose kernel's best is still to be measured again */
} Counts;

/* By shard, from 1. */
Counts *count_shards(const Table *table, int shards);

/* Of the cases whose ids are in `only`, or of all. */
Counts count_runs(const Table *table, GHashTable *only);
char *describe_counts(Counts counts);

/* Loads a config, with its figures checked. `has` and `job_has_gpus` are a PlanSite's. `planned`,
 * if wanted, gets the plan as a journal with no results. */
Plan *load_checked_plan(const char *path, bool (*has)(const DeviceKind *kind), bool job_has_gpus,
                        Journal **planned, GError **error);

#define OUT_OPTION(variable)                                             \
    {                                                                    \
        "out", 0, 0, G_OPTION_ARG_FILENAME, variable,                    \
            "The result folder; results/<config name> by default", "DIR" \
    }
char *result_folder(const Plan *plan, const char *chosen);

/* These take an operand of the other kind for the one that is meant: a folder for its only config,
 * and a config for its default result folder. */
bool find_config(char **operand, GError **error);
void find_result_folders(char **operands);

/* Two projects may each have a sweep.cfg. The default folder is for the one that has used it. */
bool check_default_folder(const char *folder, const char *config, GError **error);
void claim_default_folder(const char *folder, const char *config);

/* Writes the report and prints its summary. Returns the exit status that the counted runs call for.
 */
int report_and_judge(const Table *table, const char *folder, const json_t *view, Counts counts,
                     GError **error);

/* searches.c: makes a row `unconfirmed` in each case whose search was stopped before any of its
 * tunings had worked. */
void mark_stopped_searches(Table *table, const Plan *plan);

/* skips.c */
typedef struct Skips Skips;
Skips *skips_new(void);
void skips_free(Skips *skips);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Skips, skips_free)

/* `kernel` is interned. `result` is NULL for a run that is still to do. */
void skips_add(Skips *skips, const char *kernel, bool is_users, const Result *result);

/* NULL unless every run, or every run of a user's kernel, was skipped. */
char *skips_describe(const Skips *skips);
