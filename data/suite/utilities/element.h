/* The type of a floating-point program's arrays. */
#ifndef ELEMENT_H
#define ELEMENT_H

#if defined(DATA_TYPE_IS_FLOAT) && !defined(DATA_TYPE_IS_DOUBLE)
#define DATA_TYPE float
#define REAL(literal) literal##f
#define SQRT sqrtf
#else
#define DATA_TYPE double
#define REAL(literal) literal
#define SQRT sqrt
#endif

#define ARRAY_OF(type, count) polybench_alloc_data(count, sizeof(type))
#define NEW_ARRAY(count) ARRAY_OF(DATA_TYPE, count)

/* Values from 0 to 1 with no simple pattern. */
#define SCATTERED(i, j) ((DATA_TYPE)(((i)*37 + (j)*11 + (i) * (j) % 29) % 101) / 100)

#endif
