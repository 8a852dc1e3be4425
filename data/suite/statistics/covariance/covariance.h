#include "../../utilities/element.h"

#if defined(MINI_DATASET)
#define SAMPLES 30
#define FIELDS 20
#elif defined(SMALL_DATASET)
#define SAMPLES 120
#define FIELDS 80
#elif defined(LARGE_DATASET)
#define SAMPLES 1500
#define FIELDS 1000
#elif defined(MEDIUM_DATASET)
#define SAMPLES 500
#define FIELDS 300
#else
#error "define MINI_DATASET, SMALL_DATASET, MEDIUM_DATASET or LARGE_DATASET"
#endif
