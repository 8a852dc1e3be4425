#include "matrix/foreign.h"

#define COMMENTS "(?:[ \\t]*+(?:[#%].*+)?\\R)*+"
#define GAP "[ \\t,]++"
#define PAIR "[ \\t]*+\\d++" GAP "\\d++"
#define LINE_END "[ \\t,]*+\\R"
#define NAMES "(?:[ \\t]*+\"?[A-Za-z_][\\w\"]*+(?:" GAP "[\\w\"]++){1,2}" LINE_END ")"
#define BANNER(field) "\"%%MatrixMarket matrix coordinate " field " general\""

static const GRegexCompileFlags AS_BYTES = G_REGEX_RAW | G_REGEX_NEWLINE_ANYCRLF;

/* The end of the pattern's first group, or -1 if it does not match. */
static int match_end(const char *pattern, const char *bytes, size_t length) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, AS_BYTES, G_REGEX_MATCH_ANCHORED, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;
    if (!g_regex_match_full(regex, bytes, (gssize)length, 0, 0, &match, NULL))
        return -1;
    g_match_info_fetch_pos(match, 1, NULL, &end);
    return MAX(end, 0);
}

/* A first line of three numbers may be a size line that has lost its banner. So a weight is taken
 * only where SNAP's comments or the columns' names say what the file is. */
bool foreign_is_edge_list(Cursor *cursor, Header *header) {
    static const char *const by_weights[] = {"(" COMMENTS NAMES "?)" PAIR LINE_END COMMENTS
                                             "(?:" PAIR LINE_END "|\\z)",
                                             "((?=\\s*+#)" COMMENTS NAMES "?|" NAMES ")(?:" PAIR GAP
                                             "[^\\s,]++" LINE_END COMMENTS "){2}"};
    for (int weights = 0; weights <= 1; weights++) {
        int start = match_end(by_weights[weights], cursor->at, cursor->end - cursor->at);
        if (start < 0)
            continue;
        for (const char *first = cursor->at + start; cursor->at < first; cursor->at++)
            cursor->lines += *cursor->at == '\n' || (*cursor->at == '\r' && cursor->at[1] != '\n');
        *header = (Header){.complete = true,
                           .edges = true,
                           .counts = true,
                           .field = weights ? FIELD_REAL : FIELD_PATTERN,
                           .parts = weights,
                           .rows = MATRIX_LIMIT,
                           .cols = MATRIX_LIMIT};
        return true;
    }
    return false;
}

const char *foreign_explain(const char *bytes, size_t length) {
    static const char *const signs[][2] = {
        {"\\s*\\z", "the file is empty"},
        {"\\s*<(?i:!doctype|html|\\?xml|head)",
         "this is a web page, not a matrix; the download probably failed"},
        {"MATLAB \\d", "this is a MATLAB .mat file; get it in Matrix Market format"},
        {"\\x00\\x12\\x7b\\x50",
         "this is a PETSc binary matrix; have PETSc write it in Matrix Market format"},
        {"\\x93NUMPY", "this is a NumPy array; write it with scipy.io.mmwrite"},
        {"version https://git-lfs", "this is a Git LFS pointer; run git lfs pull"},
        {"(\\xff\\xfe|\\xfe\\xff)", "this is UTF-16 text; save it as UTF-8 or ASCII"},
        {"[^\\x00]*+\\x00", "this is a binary file, not text; get it in Matrix Market format"},
        {".*\\R[ \\d]+\\R(?i:[rcpiq][suhzr][ae]) +\\d+ +\\d+",
         "this is a Rutherford-Boeing (Harwell-Boeing) file; get it in Matrix Market format"},
        {COMMENTS PAIR GAP "\\d+" LINE_END COMMENTS PAIR LINE_END,
         "no banner; add the line " BANNER("pattern") " at the top, with symmetric for general if "
                                                      "the file lists only one half"},
        {COMMENTS PAIR LINE_END COMMENTS "\\s*\\S+" LINE_END,
         "no banner; add the line \"%%MatrixMarket matrix array real general\" at the top"},
        {COMMENTS "\\s*\\d",
         "no banner; add the line " BANNER("real") " at the top, or if each line is an edge with a "
                                                   "weight, the line \"# edges\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (match_end(signs[i][0], bytes, length) >= 0)
            return signs[i][1];
    return "not a Matrix Market file: the first line should be like " BANNER("real");
}
