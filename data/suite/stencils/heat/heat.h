#include "../../utilities/element.h"

#if defined(MINI_DATASET)
#define N 12
#define STEPS 5
#elif defined(SMALL_DATASET)
#define N 24
#define STEPS 20
#elif defined(LARGE_DATASET)
#define N 160
#define STEPS 100
#elif defined(MEDIUM_DATASET)
#define N 64
#define STEPS 40
#else
#error "define MINI_DATASET, SMALL_DATASET, MEDIUM_DATASET or LARGE_DATASET"
#endif
