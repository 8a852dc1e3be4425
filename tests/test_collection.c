/* The SuiteSparse collection, against a server of the test's own on loopback. */
#include "support.h"

#include <arpa/inet.h>
#include <signal.h>
#include <unistd.h>

SUITE(collection);

/* Answers one request from the folder "site", after noting it in "requests". A file beside the
 * wanted one, called .once and then removed, or .always, holds a whole other response. With a
 * file called brittle, a connection breaks after 1000 bytes. */
static void answer(int client) {
    char request[2048] = "", *path = request + strlen("GET ");
    if (read(client, request, sizeof request - 1) <= 0)
        return;
    const char *range = strstr(request, "Range: bytes=");
    size_t from =
        range && !exists("no-ranges") ? strtoul(range + strlen("Range: bytes="), NULL, 10) : 0;
    path[strcspn(path, " ")] = '\0';
    FILE *log = fopen("requests", "ae");
    g_assert(log);
    fprintf(log, "%s\n", path);
    fclose(log);
    g_autofree char *file = g_strconcat("site", path, NULL);
    g_autofree char *once = g_strconcat(file, ".once", NULL);
    g_autofree char *always = g_strconcat(file, ".always", NULL);
    g_autofree char *body = NULL;
    size_t length = 0;
    g_usleep(50000); /* so that jobs which start together meet */
    if (g_file_get_contents(exists(once) ? once : always, &body, NULL, NULL)) {
        dprintf(client, "HTTP/1.0 %s", body);
        unlink(once);
    } else {
        bool found = g_file_get_contents(file, &body, &length, NULL);
        if (from)
            dprintf(client, "HTTP/1.0 206 x\r\nContent-Range: bytes %zu-%zu/%zu\r\n", from,
                    length - 1, length);
        else
            dprintf(client, "HTTP/1.0 %d x\r\n", found ? 200 : 404);
        dprintf(client, exists("no-lengths") ? "\r\n" : "Content-Length: %zu\r\n\r\n",
                length - from);
        size_t most = exists("brittle") ? 1000 : length;
        if (found)
            send(client, body + from, MIN(length - from, most), MSG_NOSIGNAL);
    }
}

static void *serve(void *listener) {
    for (int client; (client = accept(GPOINTER_TO_INT(listener), NULL, NULL)) >= 0; close(client))
        answer(client);
    return NULL;
}

static const char *url;

static void start_site(void) {
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    g_assert(listener >= 0);
    cr_assert(bind(listener, (void *)&address, size) == 0 && listen(listener, 16) == 0 &&
              getsockname(listener, (void *)&address, &size) == 0);
    url = format("http://127.0.0.1:%d", ntohs(address.sin_port));
    signal(SIGPIPE, SIG_IGN);
    g_thread_unref(g_thread_new("site", serve, GINT_TO_POINTER(listener)));
    write_text("site/files/ssstats.csv",
               "3\n01-Jan-2020 00:00:00\n"
               "Ours,arrow,1500,1500,4498,1,1,0,0,1,1,circuit simulation problem,4498\n"
               "Ours,wide,200,3000,3000,1,0,0,0,0,0,least squares, weighted,3000\n"
               "Others,ring-mesh,1400,1400,9000,1,0,1,0,1,1,2D/3D problem,9000\n");
    expect_sh(0,
              "for m in Ours/arrow Ours/wide Others/ring-mesh; do n=${m#*/}; mkdir -p $n "
              "site/MM/${m%%/*}; cp '%s'/$n.mtx $n; tar czf site/MM/$m.tar.gz $n; done",
              checkout("data"));
}

static void ask_for(const char *matrices) {
    write_config("c", format("matrices = (%s);", matrices));
    write_text("c.cfg", format("%scollection_url = \"%s\";\n", read_text("c.cfg"), url));
}

static const char *chosen(const char *matrices) {
    ask_for(matrices);
    return expect_sh(0, "ksweep plan c.cfg --csv | tail -n +2 | cut -d, -f3 | xargs").out;
}

Test(collection, selectors) {
    start_site();
    cr_expect_str_eq(chosen("{ collection = \"suitesparse\"; nnz = [4e3, 1e7]; }"),
                     "Ours/arrow Others/ring-mesh\n");
    cr_expect_str_eq(chosen("{ collection = \"suitesparse\"; kind = [\"*Circuit*\", "
                            "\"*weighted\"]; symmetric = false; }"),
                     "Ours/wide\n");
    cr_expect_str_eq(chosen("\"suitesparse:ours/*\", \"suitesparse:ring-mesh\""),
                     "Ours/arrow Ours/wide Others/ring-mesh\n");
    cr_expect_str_eq(read_text("requests"), "/files/ssstats.csv\n");
    const char *const refusals[][2] = {
        {"\"suitesparse:Ours/arow\"", "did you mean \"Ours/arrow\"?"},
        {"\"suitesparse:../../x\"", "unknown matrix"},
        {"{ collection = \"suitesparse\"; nzz = [1, 2]; }", "did you mean \"nnz\"?"},
        {"{ collection = \"suitesparse\"; nnz = [1, 2]; }", "no matrix"}};
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        ask_for(refusals[i][0]);
        expect_has(expect_sh(2, "ksweep plan c.cfg").err, refusals[i][1]);
    }
}

Test(collection, the_real_index) {
    const char *index = need_shared("matrices/ssstats.csv");
    start_site();
    expect_sh(0, "cp '%s' site/files", index);
    ask_for("{ collection = \"suitesparse\"; }");
    expect_has(expect_sh(0, "ksweep plan c.cfg").out, "2893 runs");
    ask_for("{ collection = \"suitesparse\"; nnz = [1e5, 1e7]; kind = \"*circuit*\"; }");
    const char *count = expect_sh(0,
                                  "awk -F, '$NF >= 1e5 && $NF <= 1e7 && $12 ~ /circuit/ { n++ } "
                                  "END { printf \"Total: %%d runs\", n }' '%s'",
                                  index)
                            .out;
    expect_has(expect_sh(0, "ksweep plan c.cfg").out, count);
}

Test(collection, redirects_retries_and_the_cache) {
    start_site();
    write_text("site/MM/Ours/arrow.tar.gz.once", "503 busy\r\n\r\n");
    write_text("site/MM/Ours/wide.tar.gz.once", "200 cut\r\nContent-Length: 9999\r\n\r\nshort");
    expect_sh(0, "mv site/MM/Others/ring-mesh.tar.gz site/moved");
    write_text("site/MM/Others/ring-mesh.tar.gz.always", "302 x\r\nLocation: /moved\r\n\r\n");
    ask_for("\"suitesparse:*\"");
    expect_sh(0, "ksweep prepare c.cfg && rm -r site requests && ksweep run c.cfg && test -z "
                 "\"$(find cache -name '*.part')\"");
    cr_expect_eq(count_records(read_csv("results/c/results.csv"), "status", "ok"), 3);
    cr_expect(!exists("requests"));
}

Test(collection, jobs_share_one_download) {
    start_site();
    ask_for("\"suitesparse:Ours/wide\"");
    expect_sh(0, "for n in 1 2 3 4; do ksweep run c.cfg --out $n & done; wait; grep -l ,ok, "
                 "?/results.csv | wc -l | grep 4");
    cr_expect_str_eq(read_text("requests"), "/files/ssstats.csv\n/MM/Ours/wide.tar.gz\n");
}

Test(collection, a_failed_download_fails_its_own_runs) {
    start_site();
    ask_for("\"suitesparse:Ours/*\"");
    expect_has(expect_sh(1, "mv site/MM/Ours/wide.tar.gz away; ksweep run c.cfg").err, "404");
    cr_expect_eq(count_records(read_csv("results/c/results.csv"), "status", "ok"), 1);
    write_text("site/MM/Ours/wide.tar.gz.once", "200 x\r\n\r\n<html>Sorry</html>");
    expect_sh(0, "mv away site/MM/Ours/wide.tar.gz; ksweep run c.cfg");
}

Test(collection, a_damaged_download_is_fetched_again) {
    start_site();
    ask_for("\"suitesparse:Ours/wide\"");
    expect_sh(0, "ksweep run c.cfg; truncate -s 50 cache/suitesparse/Ours/wide.tar.gz "
                 "cache/suitesparse/ssstats.csv; ksweep run c.cfg");
    cr_expect_eq(count_records(read_csv("results/c/results.csv"), "status", "ok"), 1);
    expect_sh(0, "cmp site/MM/Ours/wide.tar.gz cache/suitesparse/Ours/wide.tar.gz");
}

Test(collection, a_selection_can_be_repeated) {
    start_site();
    ask_for("{ collection = \"suitesparse\"; group = \"Ours\"; }");
    expect_sh(0, "ksweep run c.cfg --out first; rm -r cache site/files");
    ask_for("{ collection = \"suitesparse\"; list = \"first/inputs.csv\"; }");
    expect_sh(0, "ksweep run c.cfg --out second && cmp first/inputs.csv second/inputs.csv");
    cr_expect_eq(json_array_size(read_csv("second/inputs.csv")), 2);
    expect_has(
        expect_sh(
            1, "cd cache/suitesparse/Ours; cp arrow.tar.gz wide.tar.gz; rm *.xxh128; cd -; ksweep "
               "run c.cfg --out third")
            .err,
        "not the file that was listed");
}

Test(collection, a_broken_download_goes_on_where_it_was) {
    start_site();
    ask_for("\"suitesparse:Ours/arrow\"");
    expect_sh(0, "touch brittle; ksweep prepare c.cfg && cmp site/MM/Ours/arrow.tar.gz "
                 "cache/suitesparse/Ours/arrow.tar.gz");
    expect_sh(0, "cd cache/suitesparse/Ours; head -c 99 arrow.tar.gz > arrow.tar.gz.part; rm "
                 "arrow.tar.gz; cd -;"
                 "mv brittle no-ranges; ksweep run c.cfg");
}

Test(collection, a_reply_of_the_wrong_length_is_not_kept) {
    start_site();
    ask_for("\"suitesparse:Ours/arrow\"");
    expect_sh(
        0, "touch no-lengths; cp site/files/ssstats.csv index; sed -i '$d' site/files/ssstats.csv");
    expect_has(expect_sh(2, "ksweep prepare c.cfg").err, "cut short");
    expect_has(
        expect_sh(1, "cp index site/files/ssstats.csv; touch brittle; ksweep prepare c.cfg").err,
        "cut short");
    expect_sh(0, "rm brittle; truncate -s 40M site/MM/Ours/arrow.tar.gz");
    for (int with_length = 0; with_length <= 1; with_length++)
        expect_has(expect_sh(1, "%s ksweep prepare c.cfg", with_length ? "rm no-lengths;" : "").err,
                   "far more than the index says");
    cr_expect(!exists("cache/suitesparse/Ours/arrow.tar.gz"));
}

Test(collection, retry_after_is_kept_to) {
    start_site();
    ask_for("\"suitesparse:Ours/arrow\"");
    write_text("site/MM/Ours/arrow.tar.gz.once", "429 x\r\nRetry-After: 7200\r\n\r\n");
    expect_has(expect_sh(1, "ksweep prepare c.cfg").err, "asks to try again in 2");
    write_text("site/MM/Ours/arrow.tar.gz.once", "503 x\r\nRetry-After: 2\r\n\r\n");
    double start = seconds_now();
    expect_sh(0, "ksweep prepare c.cfg");
    cr_expect_geq(seconds_now() - start, 2);
}

Test(collection, one_failed_download_does_not_block_submit) {
    start_site();
    ask_for("\"suitesparse:Ours/*\"");
    write_text("bin/sbatch", "#!/bin/sh\necho 7\n");
    expect_has(
        expect_sh(0, "rm site/MM/Ours/wide.tar.gz; PATH=$PWD/bin:$PATH; "
                     "printf '#!/bin/sh\\n' > bin/scontrol; chmod +x bin/*; ksweep submit c.cfg")
            .err,
        "as job 7");
}
