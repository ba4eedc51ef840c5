/* Evaluates an exported model at one point, with no Python.
 *
 *     include=$(python -P -c "import armfast; print(armfast.get_include())")
 *     cc -std=c99 -O2 -I"$include" evaluate.c "$include/armfast.c" -lm -o evaluate
 *     ./evaluate model.armfast 1.5 1.2 steel
 */
#include <stdio.h>
#include <stdlib.h>

#include "armfast.h"

static armfast_model *open_file(const char *path) {
    armfast_model *model = NULL;
    FILE *file = fopen(path, "rb");
    long size = file && !fseek(file, 0, SEEK_END) ? ftell(file) : 0;
    void *bytes = size > 0 ? malloc((size_t)size) : NULL;
    if (bytes && !fseek(file, 0, SEEK_SET)) model = armfast_open(bytes, fread(bytes, 1, (size_t)size, file));
    free(bytes); /* the model has its own copy */
    if (file) fclose(file);
    return model;
}

int main(int argc, char **argv) {
    armfast_model *model = argc > 1 ? open_file(argv[1]) : NULL;
    size_t columns = model ? armfast_column_count(model) : 0;
    double *x = calloc(2 * columns + 1, sizeof *x), *slopes;
    if (!model || !x || (size_t)argc != 2 + columns) {
        fputs("usage: evaluate MODEL VALUE...  with a sound model, and one value for each of its columns\n", stderr);
        armfast_close(model);
        free(x);
        return 1;
    }
    for (size_t j = 0; j < columns; j++)
        x[j] = armfast_level_count(model, j) ? armfast_level_code(model, j, argv[2 + j]) : atof(argv[2 + j]);

    printf("value %.17g\n", armfast_eval(model, x));
    printf("in_range %d\n", armfast_in_range(model, x));
    slopes = x + columns;
    armfast_gradient(model, x, slopes);
    for (size_t j = 0; j < columns; j++) printf("d/d%s %.17g\n", armfast_column_name(model, j), slopes[j]);

    armfast_close(model);
    free(x);
    return 0;
}
