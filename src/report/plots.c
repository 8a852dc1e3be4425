/* A script ends with a checksum of its name and text, by which ksweep knows it as its own and
 * unedited, and holds one of its data, so that an unchanged script means an unchanged figure. */
#include "report/plots.h"

#include "base/command.h"
#include "base/digest.h"
#include "base/files.h"
#include "base/text.h"

#include <errno.h>
#include <glib/gstdio.h>

#define SEAL "# ksweep's checksum: "

/* The script is first to be written and last to be removed, so the others are never without it. */
static const char *const endings[] = {"pdf", "svg", "png", "dat", "gp"};
enum { PICTURES = 3, RENDER_SECONDS = 300 };

static char *path_of(const char *folder, const char *name, const char *ending) {
    return g_strdup_printf("%s/%s.%s", folder, name, ending);
}

static char *seal_of(const char *name, const char *text, size_t length) {
    return g_strdup_printf(SEAL "%.16s\n",
                           digest_format("%s %s", name, digest_bytes(text, length).text).text);
}

static char *contents_of(const char *folder, const char *name, const char *ending) {
    g_autofree char *path = path_of(folder, name, ending);
    char *text = NULL;
    if (file_check_plain(path, NULL))
        g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

static bool is_ours(const char *name, const char *script) {
    const char *last = g_strrstr(script, SEAL);
    g_autofree char *seal = last ? seal_of(name, script, last - script) : NULL;
    return last && same(last, seal);
}

/* To another folder or, for NULL, away. */
static void move_files(const char *folder, const char *name, size_t count, const char *to) {
    for (size_t i = 0; i < count; i++) {
        g_autofree char *path = path_of(folder, name, endings[i]);
        move_or_remove(path, to);
    }
}

static size_t count_files(const char *folder, const char *name, size_t first_endings) {
    size_t count = 0;
    for (size_t i = 0; i < first_endings; i++) {
        g_autofree char *path = path_of(folder, name, endings[i]);
        count += g_file_test(path, G_FILE_TEST_EXISTS);
    }
    return count;
}

/* Without a script, the data says whether the files of this name are ksweep's. */
static bool may_write(const char *folder, const char *name, const char *script) {
    if (script)
        return is_ours(name, script);
    g_autofree char *data = contents_of(folder, name, "dat");
    if (data)
        return starts_with(data, "# x y ");
    return count_files(folder, name, PICTURES) == 0;
}

static void avoid_edits(const char *folder, Chart *chart) {
    for (;;) {
        g_autofree char *script = contents_of(folder, chart->name, "gp");
        if (may_write(folder, chart->name, script))
            return;
        g_autofree char *name = chart->name;
        chart->name = g_strconcat(name, "-new", NULL);
        notice("%s/%s%s, so that figure is kept as it is; the current one is %s.gp", folder, name,
               script ? ".gp has been edited" : ".* is not ksweep's", chart->name);
    }
}

static bool write_pair(const char *folder, const char *name, const GString *script,
                       const GString *data, GError **error) {
    g_autofree char *script_path = path_of(folder, name, "gp");
    g_autofree char *data_path = path_of(folder, name, "dat");
    return write_file(script_path, script->str, script->len, error) &&
           write_file(data_path, data->str, data->len, error);
}

/* gnuplot draws in a scratch folder, from which finished pictures are moved in. */
static bool write_chart(const char *folder, const char *scratch, Chart *chart, const char *style,
                        GPtrArray *commands, GError **error) {
    g_autoptr(GString) script = g_string_new(NULL);
    g_autoptr(GString) data = g_string_new(NULL);
    avoid_edits(folder, chart);
    chart_script(chart, style, script, data);
    g_string_append_printf(script, "\n# data: %.16s\n", digest_bytes(data->str, data->len).text);
    g_autofree char *seal = seal_of(chart->name, script->str, script->len);
    g_string_append(script, seal);
    g_autofree char *old_script = contents_of(folder, chart->name, "gp");
    g_autofree char *old_data = contents_of(folder, chart->name, "dat");
    if (same(old_script, script->str) && same(old_data, data->str) &&
        count_files(folder, chart->name, PICTURES) == PICTURES)
        return true;
    move_files(folder, chart->name, PICTURES, NULL);
    g_autofree char *file = g_strconcat(chart->name, ".gp", NULL);
    if (scratch) {
        const char *words[] = {"env", "LC_ALL=C.UTF-8", "gnuplot", "--default-settings", file,
                               NULL};
        Command *gnuplot = command_new(words, scratch, RENDER_SECONDS);
        gnuplot->data = chart;
        g_ptr_array_add(commands, gnuplot);
    }
    return write_pair(folder, chart->name, script, data, error) &&
           (!scratch || write_pair(scratch, chart->name, script, data, error));
}

static void on_drawn(Command *command, void *folder) {
    const char *name = ((Chart *)command->data)->name;
    if (!command->succeeded)
        notice("gnuplot could not draw %s/%s.gp: %s", (char *)folder, name,
               g_strstrip(command->output->str));
    for (size_t i = 0; command->succeeded && i < PICTURES; i++) {
        g_autofree char *from = path_of(command->folder, name, endings[i]);
        g_autofree char *to = path_of(folder, name, endings[i]);
        g_rename(from, to);
    }
}

static void move_unwanted(const char *folder, const GPtrArray *charts, const char *to) {
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) scripts = list_folder(folder, "*.gp");
    FOR_EACH(Chart, chart, charts)
        g_hash_table_add(wanted, chart->name);
    FOR_EACH(const char, path, scripts) {
        g_autofree char *name = g_path_get_basename(path);
        name[strlen(name) - strlen(".gp")] = '\0';
        g_autofree char *script =
            g_hash_table_contains(wanted, name) ? NULL : contents_of(folder, name, "gp");
        if (script && is_ours(name, script))
            move_files(folder, name, G_N_ELEMENTS(endings), to);
    }
}

bool plots_write(const char *folder, GPtrArray *charts, GError **error) {
    g_autofree char *style = installed_text("style.gp", error);
    g_autofree char *gnuplot = g_find_program_in_path("gnuplot");
    g_autofree char *scratch =
        gnuplot && charts->len ? g_build_filename(folder, ".drawing-XXXXXX", NULL) : NULL;
    if (!style || !make_folder(folder, error))
        return false;
    if (scratch && !g_mkdtemp(scratch))
        return fail(error, "cannot write in %s: %s", folder, g_strerror(errno));
    g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func((GDestroyNotify)command_free);
    bool written = true;
    FOR_EACH(Chart, chart, charts)
        written = written && write_chart(folder, scratch, chart, style, commands, error);
    if (written) {
        move_unwanted(folder, charts, NULL);
        commands_run(commands, on_drawn, (char *)folder);
    }
    if (scratch)
        remove_scratch(scratch);
    else if (charts->len)
        notice("gnuplot is not installed, so %s has scripts and data but no pictures; `ksweep "
               "report` draws them on any machine that has it",
               folder);
    return written;
}

void plots_move(const char *folder, const char *to) {
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    move_unwanted(folder, none, to);
}
