/* Writes a chart as a gnuplot script. Users' text goes only into escaped strings; the data file
 * holds only numbers. */
#include "report/scale.h"

#include <math.h>

/* In inches. A character is as wide as the style's font makes an average one. */
static const double SINGLE = 3.35, DOUBLE = 7, PLOT_HEIGHT = 2.05, LINE = 0.125, CHARACTER = 0.062;
enum {
    STYLES = 36,
    LONGEST_CATEGORY = 22,
    MOST_INTERVALS = 80,
    CURVE_MARKERS = 12,
    PANELS_ACROSS = 3
};

/* Backticks would run commands, and @ expand macros. */
static void append_string(GString *script, const char *text) {
    g_string_append_c(script, '"');
    for (; *text; text++)
        if (strchr("`@", *text))
            g_string_append_printf(script, "\\%03o", *text);
        else if (strchr("\\\"", *text))
            g_string_append_printf(script, "\\%c", *text);
        else if (*text == '\n')
            g_string_append(script, "\\n");
        else
            g_string_append_c(script, g_ascii_iscntrl(*text) ? ' ' : *text);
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
        if (*at == ' ' && (!keeps || at[-1] == ','))
            space = at;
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
        g_string_append_printf(script, "\"%s\" %.7g%s", tic_text(value, tics).text, value,
                               i + 1 < tics->len ? ", " : ")\n");
    }
}

/* Returns the inches that slanted names need below the plot. */
static double set_categories(const Scale *scale, char axis, double room, GString *script) {
    g_autoptr(GHashTable) taken = new_names();
    guint count = scale->categories->len,
          every = (guint)ceil(count * (axis == 'x' ? 0.8 : 1) * LINE / room);
    long longest = 0;
    bool overhangs = false; /* slanted, a name would pass the picture's left edge */
    g_string_append_printf(script, "set %ctics scale 0 (", axis);
    for (guint i = 0; i < count; i += every) {
        g_autofree char *shown = shorten(scale->categories->pdata[i], LONGEST_CATEGORY, taken);
        g_autoptr(GString) format = g_string_new(shown);
        g_string_replace(format, "%", "%%", 0);
        longest = MAX(longest, g_utf8_strlen(shown, -1));
        overhangs |= (double)g_utf8_strlen(shown, -1) * CHARACTER * M_SQRT1_2 >
                     0.65 + (i + 0.5) * room / count;
        append_string(script, format->str);
        g_string_append_printf(script, " %u", i);
        const bool ends_line = i / every % 4 == 3;
        if (i + every >= count)
            g_string_append(script, ")\n");
        else
            g_string_append(script, ends_line ? ", \\\n    " : ", ");
    }
    double length = (double)longest * CHARACTER;
    if (axis != 'x' || length < 0.9 * room / count)
        return 0;
    bool upright = overhangs || room / count < 1.5 * LINE;
    g_string_append_printf(script, "set xtics rotate by %d right\n", upright ? 90 : 45);
    return length * (upright ? 1 : M_SQRT1_2) - LINE / 2;
}

/* Returns the label's number of lines. */
static int set_label(const Scale *scale, char axis, double room, GString *script) {
    g_autofree char *label = g_strdup(scale->label ? scale->label : "");
    const double overhang = axis == 'x' ? 0.5 : 0.4;
    const int lines = wrap(label, (long)((room + overhang) / CHARACTER));
    if (axis == 'x')
        set_string(script, "xlabel", label, " offset 0,0.4");
    else
        set_string(script, "ylabel", label, lines > 1 ? " offset -0.5,0" : " offset 0.5,0");
    return lines;
}

/* `room` is the axis's length. Returns the inches that it needs below the plot, beyond the usual.
 */
static double set_scale(const Chart *chart, const Scale *scale, char axis, double room,
                        GString *script) {
    const Range range = range_of(chart, scale);
    const int lines = set_label(scale, axis, room, script);
    if (scale->log && !scale->categories->len)
        g_string_append_printf(script, "set logscale %c\n", axis);
    g_string_append_printf(script, "set %crange [%.6g:%.6g]\n", axis, range.least, range.most);
    if (scale->categories->len)
        return set_categories(scale, axis, room, script);
    set_numbers(chart, scale, axis, range, script);
    return axis == 'x' ? (lines - 1) * LINE : 0;
}

static int line_style(const Series *series) {
    return series->style % STYLES + 1;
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

static void plot_level(const Series *series, GString *plot) {
    g_string_append_printf(plot, "%s%.6g with lines ", plot->len ? ", \\\n     " : "",
                           series->level);
    if (series->drawing == DRAW_GUIDE)
        g_string_append(plot, "linestyle 99 dashtype 1");
    else
        g_string_append_printf(plot, "linestyle %d dashtype 3", line_style(series));
}

static void plot_intervals(const Series *series, guint index, GString *plot) {
    append_part(plot, index,
                "using 1:2:3:4 with yerrorbars linestyle %d dashtype 1 linewidth 0.7 pointtype 0",
                line_style(series));
}

static void plot_markers(const Series *series, guint index, double size, GString *plot) {
    bool has_intervals = false;
    FOR_MARKS(mark, series)
        has_intervals |= !isnan(mark->low + mark->y);
    if (has_intervals && count_marks(series) <= MOST_INTERVALS)
        plot_intervals(series, index, plot);
    const char *with = series->drawing == DRAW_LINES ? "linespoints" : "points";
    append_part(plot, index, "with %s linestyle %d", with, line_style(series));
    if (size < 1)
        g_string_append_printf(plot, " pointsize %.2g", size);
}

/* Bars carry their kernel's marker, so that they can be told apart without colour. */
static void plot_series(const Chart *chart, const Series *series, guint index, double bar_width,
                        double size, GString *plot) {
    const int style = line_style(series);
    const size_t count = count_marks(series);
    if (!isnan(series->level))
        plot_level(series, plot);
    if (!count)
        return;
    switch (series->drawing) {
    case DRAW_CELLS:
        plot_cells(chart, series, index, plot);
        break;
    case DRAW_GUIDE:
        append_part(plot, index, "with lines linestyle 99");
        break;
    case DRAW_TICKS:
        if (chart->x.categories->len)
            append_part(plot, index,
                        "using ($1-0.45):2:(0.9):(0) with vectors nohead linestyle 99 dashtype 1");
        else
            append_part(plot, index, "with points linestyle 99 pointtype 7 pointsize 0.12");
        break;
    case DRAW_STEPS:
        append_part(plot, index, "with steps linestyle %d", style);
        append_part(plot, index, "using 1:3 with points linestyle %d", style);
        break;
    case DRAW_CURVE:
        append_part(plot, index, "with linespoints linestyle %d pointinterval %zu", style,
                    count / CURVE_MARKERS + 1);
        break;
    case DRAW_WHISKERS:
        plot_intervals(series, index, plot);
        break;
    case DRAW_BOXES:
        append_part(plot, index,
                    "using 1:2:($1-%.3g):($1+%.3g):3:4 with boxxyerror linestyle %d dashtype 1 "
                    "fill solid 0.3 border",
                    0.42 * bar_width, 0.42 * bar_width, style);
        append_part(plot, index, "with points linestyle %d pointsize %.2g", style, 0.8 * size);
        break;
    case DRAW_BARS:
        append_part(plot, index,
                    "using 1:2:(%.3g) with boxes linestyle %d dashtype 1 fill solid 0.45 border",
                    bar_width, style);
        plot_markers(series, index, size, plot);
        break;
    default:
        plot_markers(series, index, size, plot);
    }
}

/* How a series looks in the legend. */
static void append_sample(const Chart *chart, const Series *series, GString *plot) {
    switch (series->drawing) {
    case DRAW_GUIDE:
        g_string_append(plot, "lines linestyle 99");
        break;
    case DRAW_TICKS:
        if (chart->x.categories->len)
            g_string_append(plot, "lines linestyle 99 dashtype 1");
        else
            g_string_append(plot, "points linestyle 99 pointtype 7 pointsize 0.12");
        break;
    case DRAW_CURVE:
    case DRAW_LINES:
    case DRAW_STEPS:
        g_string_append_printf(plot, "linespoints linestyle %d", line_style(series));
        break;
    default:
        g_string_append_printf(plot, "points linestyle %d", line_style(series));
    }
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
        longest = MAX(longest, g_utf8_strlen(title, -1));
        entries++;
        g_string_append(plot, ", \\\n     keyentry with ");
        append_sample(chart, series, plot);
        g_string_append(plot, " title ");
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

static const char *data_heading(Drawing drawing) {
    if (drawing == DRAW_CELLS)
        return "# x y value\n";
    return drawing == DRAW_STEPS ? "# x y marker\n" : "# x y low high\n";
}

static void append_data(const Chart *chart, GString *data) {
    FOR_EACH(const Series, series, chart->series) {
        g_string_append(data, data_heading(series->drawing));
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

/* `again` draws what `first` has drawn. */
static void append_outputs(const Chart *chart, const char *first, const char *again,
                           GString *script) {
    g_string_append_printf(script,
                           "\nname = \"%s\"; data = name.\".dat\"\n"
                           "set terminal pdfcairo noenhanced size width in, height in font "
                           "typeface.\",7\" fontscale 0.75 linewidth 1.5 pointscale 0.75\n"
                           "set output name.\".pdf\"\n"
                           "%s\n\n"
                           "set terminal pngcairo noenhanced size 300*width, 300*height font "
                           "typeface.\",7\" fontscale 3.125 linewidth 3.3 pointscale 3.3\n"
                           "set output name.\".png\"\n"
                           "%s\n"
                           "set terminal svg noenhanced size 144*width, 144*height dynamic font "
                           "typeface.\",13\" linewidth 1.4 background \"white\"\n"
                           "set key spacing 0.87; set pointsize 0.8\n"
                           "set output name.\".svg\"\n"
                           "%s\n",
                           chart->name, first, again, again);
}

static bool is_unused_style(const char *line, const GString *plot) {
    static const char start[] = "set style line ";
    if (!starts_with(line, start))
        return false;
    g_autofree char *use =
        g_strdup_printf("linestyle %ld\\b", strtol(line + strlen(start), NULL, 10));
    return !g_regex_match_simple(use, plot->str, G_REGEX_RAW, 0);
}

/* The style, without the line styles that the plot does not use. */
static void append_style(const char *style, const GString *plot, GString *script) {
    g_auto(GStrv) lines = g_strsplit(style, "\n", -1);
    for (char **line = lines; *line; line++)
        if (!is_unused_style(*line, plot))
            g_string_append_printf(script, "%s\n", *line);
}

/* Its series are the data file's blocks from `first` on. */
static void plot_all(const Chart *chart, guint first, double width, GString *plot) {
    double marks = 0, bars = 0;
    FOR_EACH(const Series, series, chart->series) {
        marks += series->drawing < DRAW_STEPS ? series->marks->len : 0;
        bars += series->drawing == DRAW_BARS || series->drawing == DRAW_BOXES;
    }
    double size = fmin(1, fmax(0.3, sqrt(60 * width / fmax(marks, 1))));
    if (bars > 0)
        size = fmin(1, 10 * width / bars / chart->x.categories->len);
    for (guint i = 0; i < chart->series->len; i++)
        plot_series(chart, chart->series->pdata[i], first + i, 0.8 / fmax(bars, 1), size, plot);
}

/* Below what takes `above` inches, with its middle at `middle`. Returns its own height. */
static double set_title(const char *text, double middle, double width, double above,
                        GString *script) {
    g_autoptr(GHashTable) taken = new_names();
    g_autofree char *title = shorten(text ? text : "", 150, taken);
    g_autofree char *place = g_strdup_printf(
        " at screen %.3g,1-%.3g/height center textcolor rgb \"#444444\"", middle, above + 0.1);
    const int lines = wrap(title, (long)(width / CHARACTER) - 4);
    set_string(script, "label", title, place);
    return *title ? lines * LINE + 0.03 : 0;
}

/* Returns the height that it needs. */
static double lay_out_single(const Chart *chart, double width, GString *settings, GString *plot) {
    plot_all(chart, 0, width, plot);
    double above = plot_legend(chart, width, settings, plot);
    above += set_title(chart->title, 0.5, width, above, settings) + 0.08;
    g_string_append_printf(settings, "set tmargin at screen 1-%.3g/height\n", above);
    double below =
        set_scale(chart, &chart->x, 'x', width - (chart->cell_label ? 1.3 : 0.6), settings);
    set_scale(chart, &chart->y, 'y', PLOT_HEIGHT - 0.45, settings);
    set_string(settings, "cblabel", chart->cell_label, "");
    if (chart->cell_label)
        g_string_append(settings,
                        "unset grid\nset autoscale cbfix\nset rmargin at screen 1-0.85/width\n");
    g_string_prepend(plot, "plot ");
    return above + PLOT_HEIGHT + below;
}

/* A series for each entry of the panels' legends, with the doubts of all. */
static Chart *shared_legend(const Chart *whole) {
    Chart *legend = chart_new();
    g_autoptr(GHashTable) by_title = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH(const Chart, panel, whole->panels)
        FOR_EACH(const Series, series, panel->series) {
            if (!series->title)
                continue;
            Series *entry = g_hash_table_lookup(by_title, series->title);
            if (!entry) {
                entry = chart_add(legend, series->title, series->drawing, series->style);
                g_hash_table_insert(by_title, series->title, entry);
            }
            if (series->doubt && *series->doubt &&
                !(entry->detail && strstr(entry->detail, series->doubt))) {
                g_autofree char *old = entry->detail;
                entry->detail = g_strconcat(old ? old : "", " (", series->doubt, ")", NULL);
            }
        }
    return legend;
}

/* All panels get one y axis, so that they can be compared by eye. */
static Scale shared_y(const Chart *whole) {
    Scale shared = ((Chart *)whole->panels->pdata[0])->y;
    Range all = {NAN, NAN};
    FOR_EACH(const Chart, panel, whole->panels)
        shared.log |= panel->y.log;
    FOR_EACH(const Chart, panel, whole->panels) {
        Chart copy = *panel;
        copy.y.log = shared.log;
        const Range own = range_of(&copy, &copy.y);
        all = (Range){fmin(all.least, own.least), fmax(all.most, own.most)};
    }
    shared.least = all.least;
    shared.most = all.most;
    return shared;
}

static double lay_out_panels(const Chart *whole, double width, GString *settings, GString *plots) {
    const guint count = whole->panels->len;
    const guint most_across = whole->wide ? PANELS_ACROSS : 1,
                rows = (count + most_across - 1) / most_across;
    const guint across = (count + rows - 1) / rows;
    const double each = width / across, left = 0.62, right = 0.1, plot_height = 1.5;
    const Scale y = shared_y(whole);
    g_autoptr(Chart) legend = shared_legend(whole);
    g_autoptr(GString) entries = g_string_new(NULL);
    double above = plot_legend(legend, width, settings, entries), row_end = 0;
    g_string_append(plots, "set multiplot\nunset label\n");
    above += set_title(whole->title, 0.5, width, above, plots);
    for (guint i = 0, first = 0; i < count; i++) {
        Chart panel = *(Chart *)whole->panels->pdata[i];
        const double start = (i % across) * each;
        panel.y.log = y.log;
        panel.y.least = y.least;
        panel.y.most = y.most;
        if (i % across == 0)
            above = fmax(above, row_end);
        g_string_append(plots,
                        "unset logscale; unset xlabel; set xtics norotate center scale 0.5\n");
        const double middle = (start + (each + left - right) / 2) / width;
        const double title_height = set_title(panel.title, middle, each - right, above, plots);
        const double top = above + 0.06 + fmax(LINE, title_height);
        g_string_append_printf(
            plots,
            "set lmargin at screen %.4g; set rmargin at screen %.4g\n"
            "set tmargin at screen 1-%.4g/height; set bmargin at screen 1-%.4g/height\n",
            (start + left) / width, (start + each - right) / width, top, top + plot_height);
        const double below = set_scale(&panel, &panel.x, 'x', each - left - right, plots);
        set_scale(&panel, &panel.y, 'y', plot_height, plots);
        row_end = fmax(row_end, top + plot_height + 0.4 + below);
        g_autoptr(GString) plot = g_string_new(NULL);
        plot_all(&panel, first, each, plot);
        g_string_append_printf(plots, "plot %s%s\nunset label\n", plot->str, i ? "" : entries->str);
        first += panel.series->len;
    }
    g_string_append(plots, "unset multiplot");
    return row_end;
}

void chart_script(const Chart *chart, const char *style, GString *script, GString *data) {
    const double width = chart->wide ? DOUBLE : SINGLE;
    const bool has_panels = chart->panels->len > 0;
    g_autoptr(GString) settings = g_string_new(NULL);
    g_autoptr(GString) plot = g_string_new(NULL);
    double height = has_panels ? lay_out_panels(chart, width, settings, plot)
                               : lay_out_single(chart, width, settings, plot);
    if (!has_panels && !isnan(chart->height))
        height = chart->height;
    g_string_append_printf(
        script,
        "# To redraw: gnuplot %s.gp\n# ksweep never overwrites this script once it is edited.\n\n",
        chart->name);
    append_style(style, plot, script);
    g_string_append_printf(script, "width = %g; height = %.3g  # inches\n%s", width, height,
                           settings->str);
    append_outputs(chart, plot->str, has_panels ? plot->str : "replot", script);
    append_data(chart, data);
    FOR_EACH(const Chart, panel, chart->panels)
        append_data(panel, data);
}
