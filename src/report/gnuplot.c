/* Writes a chart as a gnuplot script. Users' text goes only into escaped strings; the data file
 * holds only numbers. */
#include "report/scale.h"

#include <math.h>

/* In inches. A character is as wide as the style's font makes an average one. */
static const double SINGLE = 3.35, DOUBLE = 7, PLOT_HEIGHT = 2.05, LINE = 0.125, CHARACTER = 0.062;
enum { STYLES = 36, LONGEST_CATEGORY = 22, MOST_INTERVALS = 80 };

/* Backticks would run commands, and @ expand macros. */
static void append_string(GString *script, const char *text) {
    g_string_append_c(script, '"');
    for (; *text; text++)
        if (strchr("`@", *text))
            g_string_append_printf(script, "\\%03o", *text);
        else
            g_string_append_printf(script, "%s%c", strchr("\\\"\n", *text) ? "\\" : "",
                                   *text == '\n'            ? 'n'
                                   : g_ascii_iscntrl(*text) ? ' '
                                                            : *text);
    g_string_append_c(script, '"');
}

static void set_string(GString *script, const char *what, const char *text, const char *rest) {
    if (!text || !*text)
        return;
    g_string_append_printf(script, "set %s ", what);
    append_string(script, text);
    g_string_append_printf(script, "%s\n", rest);
}

/* Keeps both ends, since names tend to differ at the end. Names that would become the same, which
 * `taken` knows, get a number. */
static char *shorten(const char *text, long most, GHashTable *taken) {
    long length = g_utf8_strlen(text, -1);
    g_autofree char *start = g_utf8_substring(text, 0, MIN(length, most / 2 - 1));
    char *shown =
        length <= most
            ? g_strdup(text)
            : g_strconcat(start, "…", g_utf8_offset_to_pointer(text, length - most / 2), NULL);
    int before = GPOINTER_TO_INT(g_hash_table_lookup(taken, shown));
    g_hash_table_insert(taken, g_strdup(shown), GINT_TO_POINTER(before + 1));
    if (!before || length <= most)
        return g_strdelimit(shown, "\n", ' ');
    g_autofree char *repeated = shown;
    return g_strdup_printf("%s (%d)", repeated, before + 1);
}

static GHashTable *new_names(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* Breaks a text at spaces into lines of about `width` characters, and returns their number. */
static int wrap(char *text, long width) {
    int lines = 1;
    for (char *line = text, *space = NULL, *at = text; *at; at = g_utf8_next_char(at)) {
        /* After a comma, unless that would leave the line half empty. */
        bool keeps = space && space > text && space[-1] == ',' && space - line > width / 2;
        space = *at == ' ' && (!keeps || at[-1] == ',') ? at : space;
        if (space && g_utf8_pointer_to_offset(line, at) >= width) {
            *space = '\n';
            line = g_steal_pointer(&space) + 1;
            lines++;
        }
    }
    return lines;
}

static void set_numbers(const Chart *chart, const Scale *scale, char axis, Range range,
                        GString *script) {
    g_autoptr(GArray) tics = tics_of(chart, scale, range);
    for (guint i = 0; i < tics->len; i++) {
        double value = g_array_index(tics, double, i);
        if (!i)
            g_string_append_printf(script, "set %ctics (", axis);
        g_string_append_printf(script, "\"%s\" %.7g%s", tic_text(value).text, value,
                               i + 1 < tics->len ? ", " : ")\n");
    }
}

/* Returns the inches that slanted names need below the plot. */
static double set_categories(const Scale *scale, char axis, double room, GString *script) {
    g_autoptr(GHashTable) taken = new_names();
    guint count = scale->categories->len,
          every = (guint)ceil(count * (axis == 'x' ? 0.8 : 1) * LINE / room);
    long longest = 0;
    g_string_append_printf(script, "set %ctics scale 0 (", axis);
    for (guint i = 0; i < count; i += every) {
        g_autofree char *shown = shorten(scale->categories->pdata[i], LONGEST_CATEGORY, taken);
        g_autoptr(GString) format = g_string_new(shown);
        g_string_replace(format, "%", "%%", 0);
        longest = MAX(longest, g_utf8_strlen(shown, -1));
        append_string(script, format->str);
        g_string_append_printf(script, " %u%s", i,
                               i + every >= count   ? ")\n"
                               : i / every % 4 == 3 ? ", \\\n    "
                                                    : ", ");
    }
    double length = (double)longest * CHARACTER;
    if (axis != 'x' || length < 0.9 * room / count)
        return 0;
    bool upright = room / count < 1.5 * LINE;
    g_string_append_printf(script, "set xtics rotate by %d right\n", upright ? 90 : 45);
    return length * (upright ? 1 : M_SQRT1_2) - LINE / 2;
}

static double set_scale(const Chart *chart, const Scale *scale, char axis, double room,
                        GString *script) {
    Range range = range_of(chart, scale);
    g_autofree char *label = g_strdup(scale->label ? scale->label : "");
    int lines = wrap(label, (long)((room + (axis == 'x' ? 0.5 : 0.4)) / CHARACTER));
    set_string(script, axis == 'x' ? "xlabel" : "ylabel", label,
               axis == 'x' ? " offset 0,0.4"
               : lines > 1 ? " offset -0.5,0"
                           : " offset 0.5,0");
    if (scale->log && !scale->categories->len)
        g_string_append_printf(script, "set logscale %c\n", axis);
    g_string_append_printf(script, "set %crange [%.6g:%.6g]\n", axis, range.least, range.most);
    if (scale->categories->len)
        return set_categories(scale, axis, room, script);
    set_numbers(chart, scale, axis, range, script);
    return axis == 'x' ? (lines - 1) * LINE : 0;
}

static size_t count_marks(const Series *series) {
    size_t count = 0;
    FOR_MARKS(mark, series)
        count += !isnan(mark->y);
    return count;
}

static void append_part(GString *plot, guint index, const char *format, ...) G_GNUC_PRINTF(3, 4);
static void append_part(GString *plot, guint index, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_string_append_printf(plot, "%sdata index %u ", plot->len ? ", \\\n     " : "", index);
    g_string_append_vprintf(plot, format, arguments);
    va_end(arguments);
}

static void plot_cells(const Chart *chart, const Series *series, guint index, GString *plot) {
    Range range = {NAN, NAN};
    FOR_MARKS(mark, series)
        range_widen(&range, &(Scale){0}, mark->low);
    append_part(plot, index, "using 1:2:(0.5):(0.5):3 with boxxyerror fill solid noborder palette");
    if (chart->x.categories->len <= (chart->wide ? 20U : 8U) && chart->y.categories->len <= 12)
        append_part(plot, index,
                    "using 1:2:(sprintf(\"%%.3g\", $3)):($3 > %.4g ? 0 : 0xffffff) with labels "
                    "textcolor rgb variable",
                    (range.least + range.most) / 2 - 1e-9);
}

/* Bars carry their kernel's marker, so that they can be told apart without colour. */
static void plot_series(const Chart *chart, guint index, double bar_width, double size,
                        GString *plot) {
    const Series *series = chart->series->pdata[index];
    int style = series->style % STYLES + 1;
    size_t count = count_marks(series);
    if (!isnan(series->level))
        g_string_append_printf(plot,
                               series->drawing == DRAW_GUIDE
                                   ? "%s%.6g with lines linestyle 99 dashtype 1"
                                   : "%s%.6g with lines linestyle %d dashtype 3",
                               plot->len ? ", \\\n     " : "", series->level, style);
    if (!count)
        return;
    switch (series->drawing) {
    case DRAW_CELLS:
        plot_cells(chart, series, index, plot);
        return;
    case DRAW_GUIDE:
        append_part(plot, index, "with lines linestyle 99");
        return;
    case DRAW_TICKS:
        if (chart->x.categories->len)
            append_part(plot, index,
                        "using ($1-0.45):2:(0.9):(0) with vectors nohead linestyle 99 dashtype 1");
        else
            append_part(plot, index, "with points linestyle 99 pointtype 7 pointsize 0.12");
        return;
    case DRAW_STEPS:
        append_part(plot, index, "with steps linestyle %d", style);
        append_part(plot, index, "using 1:3 with points linestyle %d", style);
        return;
    case DRAW_BARS:
        append_part(plot, index,
                    "using 1:2:(%.3g) with boxes linestyle %d dashtype 1 fill solid 0.45 border",
                    bar_width, style);
        break;
    default:
        break;
    }
    bool intervals = false;
    FOR_MARKS(mark, series)
        intervals |= !isnan(mark->low + mark->y);
    if (intervals && count <= MOST_INTERVALS)
        append_part(
            plot, index,
            "using 1:2:3:4 with yerrorbars linestyle %d dashtype 1 linewidth 0.7 pointtype 0",
            style);
    append_part(plot, index, "with %s linestyle %d",
                series->drawing == DRAW_LINES ? "linespoints" : "points", style);
    if (size < 1)
        g_string_append_printf(plot, " pointsize %.2g", size);
}

/* The legend goes above the plot, where it covers nothing. Returns its height in inches. */
static double plot_legend(const Chart *chart, double width, GString *script, GString *plot) {
    g_autoptr(GHashTable) taken = new_names();
    long longest = 0, entries = 0, room = (long)(width / CHARACTER) - 8;
    FOR_EACH(const Series, series, chart->series) {
        if (!series->title)
            continue;
        const char *detail = series->detail ? series->detail : "";
        g_autofree char *shown =
            shorten(series->title, MAX(room - g_utf8_strlen(detail, -1), 12), taken);
        g_autofree char *title = g_strconcat(shown, detail, NULL);
        bool guide = series->drawing >= DRAW_GUIDE,
             lines = series->drawing == DRAW_LINES || series->drawing == DRAW_STEPS;
        bool dots = series->drawing == DRAW_TICKS && !chart->x.categories->len;
        longest = MAX(longest, g_utf8_strlen(title, -1));
        entries++;
        g_string_append_printf(plot, ", \\\n     keyentry with %s linestyle %d%s title ",
                               dots    ? "points"
                               : guide ? "lines"
                               : lines ? "linespoints"
                                       : "points",
                               guide ? 99 : series->style % STYLES + 1,
                               dots                            ? " pointtype 7 pointsize 0.12"
                               : series->drawing == DRAW_TICKS ? " dashtype 1"
                                                               : "");
        append_string(plot, title);
    }
    long columns = CLAMP((room + 6) / (longest + 7), 1, MAX(entries, 1)),
         rows = (entries + columns - 1) / columns;
    if (entries)
        g_string_append_printf(
            script, "set key at screen 0.5,1-%.3g/height center top vertical maxrows %ld\n", 0.02,
            rows);
    return (double)rows * LINE;
}

static void append_data(const Chart *chart, GString *data) {
    FOR_EACH(const Series, series, chart->series) {
        g_string_append(data, series->drawing == DRAW_CELLS   ? "# x y value\n"
                              : series->drawing == DRAW_STEPS ? "# x y marker\n"
                                                              : "# x y low high\n");
        FOR_MARKS(mark, series) {
            const double numbers[] = {mark->x, mark->y, mark->low, mark->high};
            for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
                g_string_append_printf(data, isfinite(numbers[i]) ? "%s%.7g" : "%sNaN",
                                       i ? " " : "", numbers[i]);
            g_string_append_c(data, '\n');
        }
        g_string_append(data, series->marks->len ? "\n\n" : "NaN NaN NaN NaN\n\n\n");
    }
}

static void append_outputs(const Chart *chart, const GString *plot, GString *script) {
    g_string_append_printf(script,
                           "\nname = \"%s\"; data = name.\".dat\"\n"
                           "set terminal pdfcairo noenhanced size width in, height in font "
                           "typeface.\",7\" fontscale 0.75 linewidth 1.5 pointscale 0.75\n"
                           "set output name.\".pdf\"\n"
                           "plot %s\n\n"
                           "set terminal pngcairo noenhanced size 300*width, 300*height font "
                           "typeface.\",7\" fontscale 3.125 linewidth 3.3 pointscale 3.3\n"
                           "set output name.\".png\"\n"
                           "replot\n"
                           "set terminal svg noenhanced size 144*width, 144*height dynamic font "
                           "typeface.\",13\" linewidth 1.4 background \"white\"\n"
                           "set key spacing 0.87; set pointsize 0.8\n"
                           "set output name.\".svg\"\n"
                           "replot\n",
                           chart->name, plot->str);
}

/* The style, without the line styles that the plot does not use. */
static void append_style(const char *style, const GString *plot, GString *script) {
    g_auto(GStrv) lines = g_strsplit(style, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *use =
            starts_with(*line, "set style line ")
                ? g_strdup_printf("linestyle %ld\\b",
                                  strtol(*line + strlen("set style line "), NULL, 10))
                : NULL;
        if (!use || g_regex_match_simple(use, plot->str, G_REGEX_RAW, 0))
            g_string_append_printf(script, "%s\n", *line);
    }
}

void chart_script(const Chart *chart, const char *style, GString *script, GString *data) {
    double width = chart->wide ? DOUBLE : SINGLE, marks = 0, bars = 0;
    FOR_EACH(const Series, series, chart->series) {
        marks += series->drawing < DRAW_STEPS ? series->marks->len : 0;
        bars += series->drawing == DRAW_BARS;
    }
    double size = fmin(1, fmax(0.3, sqrt(60 * width / fmax(marks, 1))));
    if (bars > 0)
        size = fmin(1, 10 * width / bars / chart->x.categories->len);
    g_autoptr(GString) settings = g_string_new(NULL);
    g_autoptr(GString) plot = g_string_new(NULL);
    for (guint i = 0; i < chart->series->len; i++)
        plot_series(chart, i, 0.8 / fmax(bars, 1), size, plot);
    double legend = plot_legend(chart, width, settings, plot);

    g_autoptr(GHashTable) taken = new_names();
    g_autofree char *title = shorten(chart->title ? chart->title : "", 150, taken);
    double above =
        legend + (*title ? wrap(title, (long)(width / CHARACTER) - 4) * LINE + 0.03 : 0) + 0.08;
    if (*title) {
        g_autofree char *place = g_strdup_printf(
            " at screen 0.5,1-%.3g/height center textcolor rgb \"#444444\"", legend + 0.1);
        set_string(settings, "label", title, place);
    }
    g_string_append_printf(settings, "set tmargin at screen 1-%.3g/height\n", above);
    double below =
        set_scale(chart, &chart->x, 'x', width - (chart->cell_label ? 1.3 : 0.6), settings);
    set_scale(chart, &chart->y, 'y', PLOT_HEIGHT - 0.45, settings);
    set_string(settings, "cblabel", chart->cell_label, "");
    if (chart->cell_label)
        g_string_append(settings,
                        "unset grid\nset autoscale cbfix\nset rmargin at screen 1-0.85/width\n");

    g_string_append_printf(
        script,
        "# To redraw: gnuplot %s.gp\n# ksweep never overwrites this script once it is edited.\n\n",
        chart->name);
    append_style(style, plot, script);
    g_string_append_printf(script, "width = %g; height = %.3g  # inches\n%s", width,
                           isnan(chart->height) ? above + PLOT_HEIGHT + below : chart->height,
                           settings->str);
    append_outputs(chart, plot, script);
    append_data(chart, data);
}
