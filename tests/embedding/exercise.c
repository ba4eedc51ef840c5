/* Opens each buffer on stdin, which its size as 8 bytes precedes, and calls every function on those that open.
 * Prints 1 or 0 for each, as it opened or not. Built with sanitizers, it shows what the reader wrongly let through. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "armfast.h"

#define ROWS 19 /* a whole tile of a series, and a few more */

static volatile size_t sink;

static void exercise(const armfast_model *model) {
    const double values[] = {0, 1, 0.5, 2, -1, 0.25, 1e9, -1e300, 0.75, INFINITY, NAN};
    size_t columns = armfast_column_count(model);
    double *x = malloc(ROWS * columns * sizeof *x), *slopes = malloc(columns * sizeof *slopes), out[ROWS];
    for (size_t row = 0; row < ROWS; row++)
        for (size_t j = 0; j < columns; j++) x[row * columns + j] = values[(row + row / 11 * j) % 11];
    armfast_eval_batch(model, x, ROWS, out);
    for (size_t row = 0; row < ROWS; row++) {
        armfast_gradient(model, x + row * columns, slopes);
        sink = (size_t)armfast_in_range(model, x + row * columns) + (armfast_eval(model, x + row * columns) > 0);
    }
    for (size_t j = 0; j < columns; j++) {
        sink = strlen(armfast_column_name(model, j));
        for (size_t code = 0; code < armfast_level_count(model, j); code++)
            sink = (size_t)armfast_level_code(model, j, armfast_level_name(model, j, code));
    }
    free(x);
    free(slopes);
}

int main(void) {
    uint64_t size;
    while (fread(&size, sizeof size, 1, stdin)) {
        void *bytes = malloc(size); /* of the exact size, so that a read past its end is seen */
        armfast_model *model = armfast_open(bytes, fread(bytes, 1, size, stdin));
        free(bytes);
        putchar(model ? '1' : '0');
        if (model) exercise(model);
        armfast_close(model);
    }
    return 0;
}
