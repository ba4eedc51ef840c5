/* Evaluates a model written by armfast's `export`. Plain C99: compile armfast.c and link libm.
 *
 * A point `x` holds every column given to `fit`, in order: a number as itself, a level as its code, a date as Unix
 * seconds. A code that the model does not know gets the average effect. NaN in a column that the model uses gives NaN.
 *
 * Only `armfast_open` allocates. An open model is never written to, so any number of threads may evaluate it.
 */
#ifndef ARMFAST_H
#define ARMFAST_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ARMFAST_FORMAT_VERSION 1

typedef struct armfast_model armfast_model;

/* Copies and checks the bytes. Returns NULL if they are damaged or of a newer format, or if memory runs out. */
armfast_model *armfast_open(const void *bytes, size_t size);
void armfast_close(armfast_model *model);

double armfast_eval(const armfast_model *model, const double *x);
/* `x` holds `rows` points one after another, and `out` gets one value for each. */
void armfast_eval_batch(const armfast_model *model, const double *x, size_t rows, double *out);
/* `armfast_eval` in the shape that integrators and optimisers take. `model` is an armfast_model. */
double armfast_callback(const double *x, void *model);
/* The same in the shape that SciPy's `quad` takes. Returns NaN unless `count` is the number of columns. */
double armfast_integrand(int count, double *x, void *model);
/* `out` gets one derivative for each column: 0 for categories and unused columns. */
void armfast_gradient(const armfast_model *model, const double *x, double *out);
/* Returns 1 if every used column is within the training data's bounds, or is a known level, and else 0. */
int armfast_in_range(const armfast_model *model, const double *x);

/* Columns and codes count from 0. Names are UTF-8, live as long as the model, and are NULL where there is none. */
size_t armfast_column_count(const armfast_model *model);
const char *armfast_column_name(const armfast_model *model, size_t column);
/* Returns 0 for a column that is no category. */
size_t armfast_level_count(const armfast_model *model, size_t column);
const char *armfast_level_name(const armfast_model *model, size_t column, size_t code);
/* Returns -1 for a level that the model does not know. */
int armfast_level_code(const armfast_model *model, size_t column, const char *level);

#ifdef __cplusplus
}
#endif

#endif
