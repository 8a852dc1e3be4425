#include "base/files.h"
#include "base/process.h"
#include "cli/cli.h"
#include "worker/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static const CliCommand *const commands[] = {&init_command,    &check_command,  &plan_command,
                                             &run_command,     &status_command, &report_command,
                                             &compare_command, &pack_command,   &prepare_command,
                                             &submit_command,  &list_command,   &info_command};

/* ksweep counts and pins threads itself. OpenMP's runtime reads these variables before main, and
 * would bind this process, and with it every worker, to a single core. */
static void ignore_openmp_settings(int count, char **arguments, char **environment) {
    static const char *const names[] = {
        "OMP_PROC_BIND=",    "OMP_PLACES=",      "GOMP_CPU_AFFINITY=", "OMP_NUM_THREADS=",
        "OMP_THREAD_LIMIT=", "OMP_WAIT_POLICY=", "OMP_DYNAMIC=",       "KMP_AFFINITY=",
        "GOMP_SPINCOUNT=",   "KMP_BLOCKTIME="};
    bool shares_cores = false; /* as tests do, whose threads must not spin for long */
    for (char **entry = environment; *entry; entry++)
        shares_cores |= starts_with(*entry, "KSWEEP_SHARED_CORES=");
    for (; *environment; environment++)
        for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
            if (starts_with(*environment, names[i]) &&
                !(shares_cores && same(names[i], "GOMP_SPINCOUNT=")))
                *environment = "KSWEEP_IGNORED=";
}
__attribute__((section(".preinit_array"),
               used)) static void (*const before_libraries)(int, char **,
                                                            char **) = ignore_openmp_settings;

static void print_usage(FILE *stream) {
    fputs("ksweep benchmarks CPU and GPU kernels: one config in; checked results and figures "
          "out.\n\nUsage:\n",
          stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(stream, "  ksweep %-8s %-13s %s\n", commands[i]->name, commands[i]->operands,
                commands[i]->summary);
    fputs("  ksweep COMMAND --help\n  ksweep --version\n\nWorkloads:", stream);
    FOR_EACH(const Workload, workload, workloads_built_in())
        fprintf(stream, " %s,", workload->name);
    fputs(
        " workload, python.\nThe last two start one of your own.\n\nExamples:\n"
        "  ksweep init spmv mine            # a config, and kernels to edit\n"
        "  ksweep check mine/sweep.cfg      # a quick verdict, with nothing timed\n"
        "  ksweep run mine/sweep.cfg        # measures into results/sweep; run it again to resume\n"
        "  ksweep compare before after      # exits 1 on a regression\n\n"
        "Exit status: 0 if every run is ok or skipped; 1 if any is not, or a kernel of yours never "
        "ran;\n"
        "2 for a wrong call or config; 128 + the signal after a clean stop.\n",
        stream);
}

/* The COMMANDS section of the man page. */
static void print_manual(void) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        const CliCommand *command = commands[i];
        g_string_append_printf(text, ".SS %s %s\n%s.\n", command->name, command->operands,
                               command->summary);
        for (const GOptionEntry *option = command->options; option && option->long_name; option++)
            g_string_append_printf(text, ".TP\n.BI --%s \" %s\"\n%s.\n", option->long_name,
                                   option->arg_description ? option->arg_description : "",
                                   option->description);
    }
    g_string_replace(text, "-", "\\-", 0);
    print(text);
}

/* GLib would turn its ellipsis into a question mark. */
static void print_help(const char *help) {
    g_autoptr(GString) text = g_string_new(help);
    g_string_replace(text, "\u2026", "...", 0);
    print(text);
}

static int call(const CliCommand *command, char **arguments, GError **error) {
    g_autofree char *name = g_strconcat("ksweep ", command->name, NULL);
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, NULL);
    g_autoptr(GOptionContext) parser = g_option_context_new(command->operands);
    g_auto(GStrv) words = g_strdupv(arguments);
    g_set_prgname(name);
    g_set_print_handler(print_help);
    g_option_context_set_summary(parser, command->summary);
    g_option_context_set_description(parser, examples);
    if (command->options)
        g_option_context_add_main_entries(parser, command->options, NULL);
    g_autoptr(GError) wrong = NULL;
    bool parsed = g_option_context_parse_strv(parser, &words, &wrong);
    char **operands = words + 1 + same(words[1], "--");
    int count = (int)g_strv_length(operands);
    if (parsed && count >= command->least && count <= command->most) {
        if (same(command->operands, "CONFIG") && !find_config(operands, error))
            return EXIT_USAGE;
        return command->run(operands, error);
    }
    error_set(error, ERROR_USAGE, "usage: %s %s; see `%s --help`", name, command->operands, name);
    if (wrong)
        g_prefix_error(error, "%s; ", wrong->message);
    return EXIT_USAGE;
}

static void print_version(void) {
    if (*installed_commit())
        printf("ksweep %s (%s)\n", KSWEEP_VERSION, installed_commit());
    else
        printf("ksweep %s\n", KSWEEP_VERSION);
}

static int dispatch(char **arguments, GError **error) {
    const char *word = arguments[0];
    if (same(word, "--version") || same(word, "version")) {
        print_version();
        return EXIT_OK;
    }
    if (same(word, "help") && same(arguments[1], "--man")) {
        print_manual();
        return EXIT_OK;
    }
    if (same(word, "help") && arguments[1]) {
        word = arguments[1];
        arguments[1] = "--help";
    } else if (!word || same(word, "--help") || same(word, "-h") || same(word, "help")) {
        print_usage(word ? stdout : stderr);
        return word ? EXIT_OK : EXIT_USAGE;
    }
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (same(commands[i]->name, word))
            return call(commands[i], arguments, error);
        g_ptr_array_add(known, (char *)commands[i]->name);
    }
    error_set_unknown(error, "command", word, known);
    return EXIT_USAGE;
}

/* Or the first files to be opened would take their places, and get what is printed. */
static void open_standard_streams(void) {
    int descriptor;
    do
        descriptor = open("/dev/null", O_RDONLY);
    while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    close(descriptor);
}

int main(int count, char **arguments) {
    if (count == 2 && same(arguments[1], "worker"))
        return worker_main();
    open_standard_streams();
    console_start();
    g_autoptr(GError) error = NULL;
    int status = dispatch(arguments + 1, &error);
    if (!error && (fflush(stdout) != 0 || ferror(stdout)) && !stop_signal())
        error_set(&error, ERROR_FAILED, "cannot write the output: %s", g_strerror(errno));
    if (!error)
        return status;
    say("ksweep: %s", error->message);
    return error_is(error, ERROR_USAGE) ? EXIT_USAGE : EXIT_PROBLEM;
}
