#if defined(MINI_DATASET)
#define N 24
#elif defined(SMALL_DATASET)
#define N 100
#elif defined(LARGE_DATASET)
#define N 1200
#elif defined(MEDIUM_DATASET)
#define N 400
#else
#error "define MINI_DATASET, SMALL_DATASET, MEDIUM_DATASET or LARGE_DATASET"
#endif
