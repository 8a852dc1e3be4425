#include "base/random.h"
#include "matrix/matrix.h"
#include "support.h"

#include <math.h>

SUITE(market);

#define BANNER "%%MatrixMarket matrix coordinate real general\n"

static bool close_to(double got, double expected, double scale) {
    return got == expected || fabs(got - expected) <= 1e-10 * scale ||
           (isnan(got) && isnan(expected));
}

static void expect_reading(const char *path, const json_t *expected) {
    const json_t *row =
        json_array_get(parse_table(expect_sh(0, "ksweep info '%s'", path).out, ','), 0);
    if (same(cell(expected, "rows"), "-"))
        return;
    for (const char *const *count = (const char *const[]){"rows", "cols", "nnz", NULL}; *count;
         count++)
        cr_expect_str_eq(cell(row, *count), cell(expected, *count), "%s of %s", *count, path);
    double norm = cell_number(expected, "frobenius"), sum = cell_number(expected, "sum");
    cr_expect(close_to(cell_number(row, "sum"), sum, fmax(norm, fabs(sum))), "sum of %s", path);
    cr_expect(close_to(cell_number(row, "frobenius"), norm, norm), "norm of %s", path);
}

Test(market, files_as_people_write_them) {
    const json_t *cases =
        parse_table(read_text(checkout("tests/fixtures/matrices/EXPECTED.tsv")), '\t');
    cr_assert_eq(json_array_size(cases), 30);
    FOR_RECORDS(expected, cases) {
        const char *file = cell(expected, "file"),
                   *path = checkout(format("tests/fixtures/matrices/%s", file));
        if (same(cell(expected, "verdict"), "read"))
            expect_reading(path, expected);
        else {
            Ran ran = expect_sh(1, "ksweep info '%s'", path);
            expect_has(ran.err, same(cell(expected, "line"), "-")
                                    ? file
                                    : format("%s:%s:", file, cell(expected, "line")));
        }
    }
}

Test(market, real_matrices) {
    const char *folder = need_shared("matrices");
    FOR_RECORDS(expected, parse_table(read_text(format("%s/EXPECTED.tsv", folder)), '\t'))
        expect_reading(format("%s/%s", folder, cell(expected, "file")), expected);
}

Test(market, other_readers_test_files) {
    const char *folder = need_shared("matrix-market/public");
    FOR_RECORDS(expected, parse_table(read_text(format("%s/INDEX.tsv", folder)), '\t')) {
        const char *file = cell(expected, "file"), *verdict = cell(expected, "source_verdict");
        bool refused = (same(verdict, "invalid") && !strstr(cell(expected, "note"), "duplicate")) ||
                       (same(verdict, "overflow") && !strstr(file, "value"));
        if (refused) {
            Ran ran = expect_sh(1, "ksweep info '%s/%s'", folder, file);
            cr_expect(g_regex_match_simple("\\.mtx:\\d+: \\S", ran.err, 0, 0), "no line in: %s",
                      ran.err);
        } else
            expect_reading(format("%s/%s", folder, file), expected);
    }
}

static const char *refusal_of(const char *text) {
    write_text("m.mtx", text);
    g_autoptr(GError) error = NULL;
    g_autoptr(Matrix) matrix = matrix_read("m.mtx", "m.mtx", &error);
    return error ? format("%s", error->message) : "it was read";
}

Test(market, refusals_name_their_cause) {
    const char *const cases[][2] = {
        {"", "empty"},
        {"title    KEY\n  5 1 1 3\nrua   3 3 4 0\n(10I8)\n", "Rutherford-Boeing"},
        {"# nodes\n0\t1\n1\t2\n3\n", ":4: the first edge has 2 numbers"},
        {"0 1\n1 99999999999\n", ":2: the node 99999999999"},
        {"3 3 2\n2 1\n3 1\n", "coordinate pattern general"},
        {"0 1 2.5\n1 2 3\n", "# edges"},
        {"2, 2, 3\n0 1 3\n0 1\n", "after 2 of its 3 columns"},
        {"2, 2, 2\n0 1 2\n0 2\n", "column 2 is not"},
        {"2, 2, 2\n0 2 1\n0 1\n", "row 3 starts before"},
        {"%%MatrixMarket matrix coordinate real\n1 1 1\n1 1 1\n", "symmetry is missing"},
        {"%%MatrixMarket matrix array real skew-symmetric\n2 2\n0\n2\n0\n",
         "leaves out its diagonal"},
        {"%%MatrixMarket matrix array complex general\n2 1\n1 0\n", "after 1 of 2 entries"},
        {BANNER "1 1 1\n1 1 4\n1\n2.5\n", ":4: other data follows"},
        {"MATLAB 5.0 MAT-file", "MATLAB"},
        {BANNER "2 2 1\n1 1 --1\n", ":3: \"--1\" is not a number"},
        {BANNER "2 2 1\n1 1.5 1\n", ":3: the column is 1.5"},
        {BANNER "2 2 1\n1 4294967297 1\n", "past the 2"},
        {BANNER "2 2 1\n1 1 1 1\n", "this has 4"},
        {BANNER "2 2 1\n1,1,1\n", "comma"},
        {BANNER "3000000000 2 1\n1 1 1\n", "32-bit indexes allow 2100000000"},
        {BANNER "9 9 2000000000\n1 1 1\n", "cannot hold"},
        {"%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n1 1 3\n",
         ":3: a skew-symmetric matrix has only zeros"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_has(refusal_of(cases[i][0]), cases[i][1]);
}

Test(market, values_are_correctly_rounded) {
    const char *const values[] = {"9007199254740993",
                                  "2.2250738585072011e-308",
                                  "1e23",
                                  "-4.9e-324",
                                  "1e-400",
                                  "0.500000000000000166533453693773481063544750213623046875",
                                  "-0"};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        write_text("m.mtx", format("%s1 1 1\n1 1 %s\n", BANNER, values[i]));
        g_autoptr(Matrix) matrix = matrix_read("m.mtx", "m.mtx", NULL);
        double expected = g_ascii_strtod(values[i], NULL);
        cr_expect(matrix->values[0] == expected &&
                      !signbit(matrix->values[0]) == !signbit(expected),
                  "%s", values[i]);
    }
}

/* Enough entries for many chunks and bands, with duplicates, against a dense sum. */
static void expect_random_file(Random *random, Symmetry symmetry, int parts, bool ordered,
                               const char *line_end) {
    enum { SIDE = 700, ENTRIES = 150000 };
    g_autofree double(*dense)[SIDE][3] =
        g_malloc0(SIDE * sizeof *dense); /* the parts, and whether it is stored */
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%%%%MatrixMarket matrix coordinate %s %s%s%d %d %d%s",
                    (const char *[]){"pattern", "real", "complex"}[parts], symmetry_names[symmetry],
                    line_end, SIDE, SIDE, ENTRIES, line_end);
    for (int n = 0; n < ENTRIES; n++) {
        int i = ordered ? 3 * n / SIDE : (int)random_below(random, SIDE),
            j = ordered ? 3 * n % SIDE : (int)random_below(random, SIDE);
        if (symmetry != GENERAL &&
            (i == j || (i < j) == (i + j) % 2)) { /* each entry has its own half */
            n--;
            continue;
        }
        double value[3] = {parts ? (double)random_below(random, 99) - 49 : 1,
                           parts == 2 ? (double)random_below(random, 9) : 0, 1};
        double signs[3] = {symmetry == SKEW_SYMMETRIC ? -1 : 1, symmetry == SYMMETRIC ? 1 : -1, 1};
        g_string_append_printf(text, "%d %d", i + 1, j + 1);
        for (int part = 0; part < 3; part++) {
            dense[i][j][part] += value[part];
            dense[j][i][part] += symmetry == GENERAL ? 0 : signs[part] * value[part];
            if (part < parts)
                g_string_append_printf(text, " %.3f", value[part]);
        }
        g_string_append(text, line_end);
    }
    write_text("m.mtx", text->str);
    g_autoptr(Matrix) matrix = matrix_read("m.mtx", "m.mtx", NULL);
    cr_assert(matrix);
    int32_t entry = 0, wrong = 0;
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j < SIDE && entry < matrix->nnz; j++)
            if (dense[i][j][2] > 0) {
                wrong += matrix->columns[entry] != j ||
                         matrix_value(matrix, entry) != dense[i][j][0] ||
                         (parts == 2 && matrix->values[2L * entry + 1] != dense[i][j][1]);
                entry++;
            }
        wrong += matrix->row_start[i + 1] != entry;
    }
    cr_expect(!wrong && entry == matrix->nnz, "%s with %d parts: %d wrong",
              symmetry_names[symmetry], parts, wrong);
}

Test(market, large_files_in_any_order) {
    Random random = {7, 0};
    expect_random_file(&random, GENERAL, 1, true, "\n");
    expect_random_file(&random, GENERAL, 0, false, "\r\n");
    expect_random_file(&random, SYMMETRIC, 1, false, "\r");
    expect_random_file(&random, SKEW_SYMMETRIC, 1, false, "\n");
    expect_random_file(&random, HERMITIAN, 2, false, "\r\n");
}

Test(market, errors_deep_in_a_file_have_their_line) {
    g_autoptr(GString) lines = g_string_new(NULL);
    for (int i = 1; i <= 200000; i++)
        g_string_append_printf(lines, "%d 1 0.25\r\n", i);
    expect_has(refusal_of(format("%s200000 1 400000\n%s1 1 x\n%s", BANNER, lines->str, lines->str)),
               "m.mtx:200003: \"x\"");
    expect_has(refusal_of(format("%s200000 1 150000\n%s", BANNER, lines->str)),
               "m.mtx:150003: more entries");
}

Test(market, every_compression_is_read_and_checked) {
    expect_sh(0,
              "mkdir wide && cp '%s' wide/ && echo junk > wide/wide_b.mtx && tar cf wide.tar "
              "wide/wide_b.mtx wide/wide.mtx",
              checkout("data/wide.mtx"));
    const char *expected = expect_sh(0, "ksweep info wide/wide.mtx | cut -d, -f2-").out;
    for (const char *const *tool = (const char *const[]){"gzip", "xz", "zstd", "bzip2", NULL};
         *tool; tool++) {
        need_program(*tool);
        for (const char *const *file = (const char *const[]){"wide/wide.mtx", "wide.tar", NULL};
             *file; file++) {
            cr_expect_str_eq(
                expect_sh(0, "%s < %s > packed && ksweep info packed | cut -d, -f2-", *tool, *file)
                    .out,
                expected);
            g_autofree char *bytes = NULL;
            size_t length;
            cr_assert(g_file_get_contents("packed", &bytes, &length, NULL));
            for (size_t place = 1; place <= 12; place++) { /* the last ones hit the trailer */
                size_t at = place < 10 ? place * length / 11 : length - (place - 8);
                bytes[at] ^= 16;
                g_file_set_contents("damaged", bytes, (gssize)length, NULL);
                g_autoptr(Matrix) flipped = matrix_read("damaged", "", NULL);
                bytes[at] ^= 16;
                g_file_set_contents("damaged", bytes, (gssize)at, NULL);
                g_autoptr(Matrix) cut = matrix_read("damaged", "", NULL);
                cr_expect(!flipped && !cut, "%s, %s: byte %zu of %zu was %s", *tool, *file, at,
                          length, cut ? "the last" : "flipped");
            }
        }
    }
    cr_expect_str_eq(expect_sh(0, "(head -c 999 wide/wide.mtx | gzip; tail -c +1000 wide/wide.mtx "
                                  "| gzip) > two; ksweep info two | cut -d, -f2-")
                         .out,
                     expected);
    cr_expect_str_eq(
        expect_sh(0, "tar czf one -C wide wide.mtx; ksweep info one | cut -d, -f2-").out, expected);
}

Test(market, a_large_header_is_refused_under_a_memory_cap) {
#ifdef __SANITIZE_ADDRESS__
    cr_skip_test("ASan cannot start under a memory cap");
#endif
    write_text("tall.mtx", BANNER "2000000000 1 1\n1 1 1\n");
    expect_has(expect_sh(1, "ulimit -v 500000; ksweep info tall.mtx").err,
               "needs 7.5 GiB more of host memory");
}

Test(market, files_after_public_bug_reports) {
    const char *folder = need_shared("reported");
    FOR_RECORDS(expected, parse_table(read_text(format("%s/EXPECTED.tsv", folder)), '\t')) {
        const char *file = cell(expected, "file"), *path = format("%s/%s", folder, file);
        if (g_str_has_suffix(file, ".cfg") || g_str_has_suffix(file, ".csv"))
            continue;
        if (same(cell(expected, "verdict"), "read"))
            expect_reading(path, expected);
        else
            expect_has(expect_sh(1, "ksweep info '%s'", path).err, file);
    }
}

static const char *summary_of(const char *text) {
    write_text("m", text);
    return expect_sh(0, "ksweep info m | tail -n 1 | cut -d, -f2-4,7,8").out;
}

Test(market, other_forms_give_the_same_matrix) {
    const char *pattern = summary_of(BANNER "3 3 3\n1 3 1\n3 1 1\n3 2 1\n");
    const char *const patterns[] = {
        "0 2\n2 0\n2 1", "# graph\r\n# from\tto\r\n0\t2\r\n2\t0\r\n# more\r\n2\t1\r\n",
        "\xef\xbb\xbfnode_1,node_2\n0,2\n2,0\n2,1\n", "% asym unweighted\n0 2 \n\n2 0\n2 1\n",
        "3, 3, 3\r\n0 1 1 3 \r\n2 1 0 \r\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        cr_expect_str_eq(summary_of(patterns[i]), pattern, "%s", patterns[i]);
    const char *real = summary_of(BANNER "2 2 2\n1 2 -1.5\n2 1 -1.5\n");
    const char *const reals[] = {
        "# edges\n0 1 -1.5\n1 0 -1.5\n", "from,to,weight\n0,1,-1.5\n1,0,-1.5\n",
        "%%MatrixMarket matrix coordinate float hermitian\n2 2 1\n2 1 -1.5\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(reals); i++)
        cr_expect_str_eq(summary_of(reals[i]), real, "%s", reals[i]);
    expect_has(
        expect_sh(0, "seq 0 299999 | awk '{ print $1, int($1 / 2) }' | gzip > m; ksweep info m")
            .out,
        ",300000,300000,300000,pattern,");
}

Test(market, a_zip_is_read_and_checked) {
    need_program("python3");
    expect_sh(
        0, "cp '%s' .; echo hello > readme.html; python3 -m zipfile -c w.zip readme.html wide.mtx",
        checkout("data/wide.mtx"));
    cr_expect_str_eq(expect_sh(0, "ksweep info w.zip | cut -d, -f2-").out,
                     expect_sh(0, "ksweep info wide.mtx | cut -d, -f2-").out);
    expect_has(
        expect_sh(1, "printf x | dd of=w.zip bs=1 seek=3000 conv=notrunc; ksweep info w.zip").err,
        "damaged");
}

Test(market, endless_blanks_end) {
    write_text("banner", BANNER);
    write_text("sizes", BANNER "2 2 1\n");
    for (const char *const *start = (const char *const[]){"/dev/null", "banner", "sizes", NULL};
         *start; start++)
        expect_has(expect_sh(1, "(cat %s; yes '') | gzip -1 | ksweep info /dev/stdin", *start).err,
                   "of blanks");
    need_program("zstd");
    expect_has(
        expect_sh(
            1,
            "(cat sizes; echo x; cat /dev/zero) | tr '\\0' '\\n' | zstd | ksweep info /dev/stdin")
            .err,
        "/dev/stdin");
}
