#include "../../utilities/element.h"

#if defined(MINI_DATASET)
#define N 24
#define STEPS 10
#elif defined(SMALL_DATASET)
#define N 100
#define STEPS 40
#elif defined(LARGE_DATASET)
#define N 1500
#define STEPS 300
#elif defined(MEDIUM_DATASET)
#define N 400
#define STEPS 100
#else
#error "define MINI_DATASET, SMALL_DATASET, MEDIUM_DATASET or LARGE_DATASET"
#endif
