/* Prints the best time in nanoseconds of one armfast_eval and of one armfast_gradient.  usage: latency MODEL
 * The model's columns must span [0, 1]. */
#define _POSIX_C_SOURCE 199309L
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "armfast.h"

enum { POINTS = 2000, ROUNDS = 30, MOST_COLUMNS = 16, MOST_BYTES = 1 << 24 };

static unsigned char bytes[MOST_BYTES];
static double x[POINTS][MOST_COLUMNS];
static volatile double sink;

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static double best_time(const armfast_model *model, int of_gradient) {
    double best = 1e300, slopes[MOST_COLUMNS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = nanoseconds(), each;
        for (int i = 0; i < POINTS; i++) {
            if (of_gradient) armfast_gradient(model, x[i], slopes);
            else sink = armfast_eval(model, x[i]);
        }
        each = (nanoseconds() - start) / POINTS;
        if (each < best) best = each;
    }
    return best;
}

int main(int argc, char **argv) {
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    armfast_model *model = file ? armfast_open(bytes, fread(bytes, 1, MOST_BYTES, file)) : NULL;
    if (!model || armfast_column_count(model) > MOST_COLUMNS) return 1;
    for (int i = 0; i < POINTS; i++)
        for (int j = 0; j < MOST_COLUMNS; j++) x[i][j] = rand() / (double)RAND_MAX;
    printf("%.0f %.0f\n", best_time(model, 0), best_time(model, 1));
    armfast_close(model);
    fclose(file);
    return 0;
}
