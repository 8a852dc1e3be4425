/* `submit` against stand-ins for Slurm's commands, for what a real cluster does only now and then.
 */
#include "support.h"

static void enter(void) {
    enter_scratch();
    write_text("bin/sbatch", "#!/bin/sh\necho \"$*\" >> calls; env | grep ^SBATCH_ >> variables\n"
                             "while [ -e slow ]; do sleep 0.01; done; wc -l < calls\n");
    write_text("bin/squeue", "#!/bin/sh\n[ -z \"$SQUEUE_PARTITION\" ] || exit 0\nexec cat queue\n");
    write_text("bin/scontrol", "#!/bin/sh\necho 'MaxArraySize            = 4'\n");
    expect_sh(0, "chmod +x bin/*");
    g_autofree char *here = g_get_current_dir();
    g_setenv("PATH", format("%s/bin:%s", here, g_getenv("PATH")), true);
}

TestSuite(submit, .init = enter, .fini = leave_scratch);

static void write_job(const char *slurm) {
    write_text("c.cfg",
               format("workload = \"spmv\"; matrices = \"gen:fem\"; kernels = \"csr\";"
                      "sizes = { from = 100; to = 111; step = 1; }; slurm = { cpus = 1; %s };",
                      slurm));
}

Test(submit, a_failed_squeue_is_not_an_empty_queue) {
    write_job("shards = 1;");
    expect_sh(0, "ksweep submit c.cfg");
    expect_has(expect_sh(1, "ksweep submit c.cfg").err, "nothing is submitted");
    const char *status = expect_sh(0, "ksweep status results/c").out;
    cr_expect(strstr(status, "unknown") && !strstr(status, "Not running"), "%s", status);
    write_text("queue", "1 1 SPECIAL_EXIT\n");
    expect_has(expect_sh(0, "SQUEUE_PARTITION=other ksweep submit c.cfg").err,
               "in the queue already");
    write_text("queue", "1 1 TIMEOUT\n");
    expect_has(expect_sh(0, "ksweep submit c.cfg").err, "as job 3");
}

Test(submit, two_at_once_submit_once) {
    write_job("shards = 2;");
    expect_has(
        expect_sh(2, "touch slow; ksweep submit c.cfg & until [ -e calls ]; do sleep 0.01; done;"
                     "ksweep submit c.cfg; second=$?; rm slow; wait; exit $second")
            .err,
        "already submitting");
    cr_expect_str_eq(expect_sh(0, "grep -c array calls").out, "1\n");
}

Test(submit, variables_do_not_override_directives) {
    write_job("partition = \"mine\"; shards = 2;");
    expect_has(expect_sh(0, "SBATCH_PARTITION=other SBATCH_ARRAY_INX=7 ksweep submit c.cfg").err,
               "SBATCH_PARTITION is set");
    expect_has(read_text("calls"), " --partition=mine --array=1-2 ");
    cr_expect(!strstr(read_text("variables"), "ARRAY"));
}

Test(submit, options_as_people_type_them) {
    write_job("options = [\"--qos gpu\", \"-C gpu:a100 --exclusive\", \"--comment \\\"a -b\\\"\", "
              "\"--nice\", \"5\"];");
    const char *script = expect_sh(0, "ksweep submit c.cfg --dry-run").out;
    expect_has(script, "#SBATCH --qos gpu\n#SBATCH -C gpu:a100\n#SBATCH --exclusive\n#SBATCH "
                       "--comment \"a -b\"\n#SBATCH --nice 5\n");
    expect_has(script, "the job has no GPU");
    write_job("options = [\"--qos=gpu\", \"--gres gpu:1\"];");
    cr_expect(!strstr(expect_sh(0, "ksweep submit c.cfg --dry-run").out, "the job has no GPU"));
    const char *report = read_text("results/c/slurm/report.sh");
    cr_expect(strstr(report, "--qos=gpu") && !strstr(report, "gres"), "%s", report);
}

Test(submit, an_array_is_no_larger_than_the_cluster_allows) {
    write_job("shards = 10;");
    expect_has(expect_sh(0, "ksweep submit c.cfg").err, "MaxArraySize");
    expect_has(read_text("calls"), " --array=1-3 ");
    expect_has(read_text("results/c/slurm/shards.sh"), "TASK_ID/3\"");
}

static void write_tuned_job(const char *values, const char *more) {
    write_text("mine.c", "#include <ksweep/spmv.h>\n_Static_assert(A > 2, \"too small\");\n"
                         "void ksweep_run(ksweep_context *c, const ksweep_spmv *p) {}\n");
    write_sweep("spmv", format("matrices = \"gen:fem\"; sizes = 100; slurm = { cpus = 1; }; %s"
                               "kernels = ({ source = \"mine.c\"; tune = { A = %s; }; });",
                               more, values));
}

Test(submit, only_a_kernel_that_never_compiles_holds_a_sweep_back) {
    write_tuned_job("[1, 2]", "");
    expect_has(expect_sh(1, "ksweep submit c.cfg").err, "mine does not compile, so nothing is");
    cr_expect(!exists("calls"));
    write_tuned_job("[2, 3]", "");
    const char *said = expect_sh(0, "ksweep submit c.cfg --out some").err;
    expect_has(said, "too small");
    expect_has(said, "Submitted 1 of 1");
    expect_sh(1, "ksweep prepare c.cfg");
    write_tuned_job("[2, 3]", "search = { tunings = 2; };");
    expect_has(expect_sh(0, "ksweep submit c.cfg --out searched").err, "Submitted 1 of 1");
}

Test(submit, a_prepared_search_still_needs_a_compiler) {
    write_tuned_job("[3]", "");
    expect_has(expect_sh(0, "ksweep prepare c.cfg").err, "no network and no compiler");
    write_tuned_job("[3, 4]", "search = { tunings = 2; };");
    expect_has(expect_sh(0, "ksweep prepare c.cfg").err, "does need a compiler");
}

/* As a kill would leave it. */
static void cut_log_after_first_group(void) {
    expect_sh(0, "sed -i '/\"type\":\"group\"/q' results/c/journal/log-*");
}

Test(submit, a_search_that_was_killed_before_any_success_goes_on) {
    write_tuned_job("[1, 2]", "search = { tunings = 5; };");
    expect_sh(1, "ksweep run c.cfg");
    expect_has(expect_sh(0, "ksweep submit c.cfg").err, "Nothing to submit");
    cut_log_after_first_group();
    expect_has(expect_sh(0, "ksweep status c.cfg").out, "1 failed, 0 remaining");
    expect_has(expect_sh(0, "ksweep submit c.cfg").err, "Submitted 1 of 1");
}

Test(submit, status_knows_that_a_stopped_search_is_not_over) {
    write_config("c", "search = { tunings = 2; };"
                      "kernels = ({ source = \"kernel.c\"; tune = { CHUNK = [8, 64]; }; });");
    expect_sh(0, "cp '%s' . && ksweep run c.cfg", checkout("configs/start/spmv/kernel.c"));
    cr_expect(!strstr(expect_sh(0, "ksweep status c.cfg").out, "Not running"));
    cut_log_after_first_group();
    expect_has(expect_sh(0, "ksweep status c.cfg").out,
               "Winners still to be found: 1\nNot running");
}
