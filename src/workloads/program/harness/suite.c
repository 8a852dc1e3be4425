/* The suite's own runtime. Only an assert keeps its cache flush from being optimised away, so a
 * build with -DNDEBUG would start warmer than the others. */
#undef NDEBUG
#include <polybench.c> // NOLINT(bugprone-suspicious-include)
