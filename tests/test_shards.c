/* Shards, merging, and what `submit` does before it needs a cluster. */
#include "plan/shard.h"
#include "support.h"

SUITE(shards);

#define TEN_CASES                                                                           \
    "matrices = [\"gen:rmat\", \"gen:fem\"]; sizes = [100, 200, 300, 400, 500]; kernels = " \
    "[\"csr\", \"csr\"];"

static size_t groups_in(const char *folder) {
    return json_array_size(journal_records(folder, "group"));
}

Test(shards, a_merged_folder_is_a_result_folder) {
    write_config("c", TEN_CASES);
    expect_sh(0, "for k in 1 2 3; do ksweep run c.cfg --shard $k/3 --out s$k || exit; done; ksweep "
                 "report s1 s2 --out part; cp -r s1 again; ksweep report s? again --out all");
    cr_expect_eq(groups_in("s1") + groups_in("s2") + groups_in("s3"), 10);
    cr_expect_eq(json_array_size(read_csv("part/missing.csv")), 2 * groups_in("s3"));
    cr_expect(json_array_size(read_csv("all/results.csv")) == 20 && groups_in("all") == 10);
    expect_has(expect_sh(0, "ksweep status part | tr -s ' '").out,
               format("3/3 0 0 %zu", 2 * groups_in("s3")));
    expect_sh(0, "cp all/results.csv . && mv s1 gone && ksweep report all && cmp results.csv "
                 "all/results.csv && ksweep compare all all");
    expect_sh(0, "ksweep run c.cfg --out part");
    cr_expect(groups_in("part") == 10 && !exists("part/missing.csv"));
    expect_sh(0, "ksweep report s2 s3 --out all && ls all/journal/replaced/log-*");
    cr_expect_eq(groups_in("all"), groups_in("s2") + groups_in("s3"));
}

Test(shards, another_count_repeats_nothing) {
    write_config("c", TEN_CASES);
    expect_sh(0, "ksweep run c.cfg --shard 2/3 && for k in 1 2; do ksweep run c.cfg --shard $k/2 & "
                 "done; wait; ksweep report results/c");
    cr_expect(groups_in("results/c") == 10 && !exists("results/c/missing.csv"));
}

static bool yes(const DeviceKind *kind) {
    return true;
}

static bool no(const DeviceKind *kind) {
    return false;
}

Test(shards, the_split_owes_nothing_to_the_nodes_devices) {
    write_text("c.cfg", "workload = \"spmv\"; matrices = \"gen:*\"; sizes = { from = 1000; to = "
                        "1e7; times = 3; }; precisions = [\"f32\", \"f64\"];");
    g_autoptr(Plan) with = plan_load("c.cfg", (PlanSite){yes, false}, NULL);
    g_autoptr(Plan) without = plan_load("c.cfg", (PlanSite){no, false}, NULL);
    Balance balance = plan_split(with, 7);
    plan_split(without, 7);
    cr_expect(balance.longest < 1.1 * balance.least);
    guint next = 0;
    FOR_EACH(const Case, c, with->cases)
        if (c->device == CPU)
            cr_expect_eq(c->shard, ((Case *)without->cases->pdata[next++])->shard);
    cr_expect(next == without->cases->len && 2 * next == with->cases->len);
}

static const char *script_for(int status, const char *settings) {
    write_text(
        "c.cfg",
        format("workload = \"spmv\"; matrices = \"gen:fem\"; sizes = [10, 20, 30];\n%s", settings));
    Ran ran = expect_sh(status, "ksweep submit c.cfg --dry-run");
    return status ? ran.err : ran.out;
}

Test(shards, a_job_asks_for_what_its_sweeps_need) {
    const char *script =
        script_for(0, "devices = [\"cpu\", \"gpu:1\"]; threads = [1, 12]; slurm = { shards = 3; "
                      "concurrent = 2; account = \"a\"; options = \"--qos long --exclusive\"; };");
    const char *const lines[] = {"--gres=gpu:2\n", "--cpus-per-task=12\n", "--array=1-3%2\n",
                                 "--account=a\n", "#SBATCH --qos long\n#SBATCH --exclusive\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        expect_has(script, lines[i]);
    const char *report = read_text("results/c/slurm/report.sh");
    cr_expect(strstr(report, "--qos long\n") && !strstr(report, "gres") &&
              !strstr(report, "exclusive"));
    cr_expect(!strstr(script_for(0, "devices = \"gpu\"; slurm = { options = \"--gpus=a100:1\"; };"),
                      "gres"));
    script_for(0, "slurm = { gpus = \"h100:1\"; };");
    expect_has(expect_sh(0, "ksweep plan c.cfg").out, "cpu, gpu");
}

Test(shards, slips_in_the_slurm_group_are_named) {
    const char *const cases[][2] = {
        {"slurm = { partiton = \"a\"; };", "partition"},
        {"slurm = { time = \"2h\"; };", "c.cfg:2: time is minutes"},
        {"slurm = { memory = 32; };", "with its unit"},
        {"slurm = { account = \"a\\n#SBATCH -x\"; };", "account is a name"},
        {"slurm = { options = \"--array=1-9\"; };", "ksweep sets --array"},
        {"threads = 8; slurm = { cpus = 4; };", "need 8 threads"},
        {"devices = \"gpu\"; slurm = { gpus = 0; };", "need 1 GPU"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_has(script_for(2, cases[i][0]), cases[i][1]);
}
