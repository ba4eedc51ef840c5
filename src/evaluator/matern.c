/* ---- Matérn sums: kernels about landmarks, on warped and scaled columns. ---- */

#define MAX_MATERN_COLUMNS 50
#define MATERN_TILE 64
#define MATERN_KINK 1e-12 /* coordinates closer than this differ by rounding alone */

typedef struct {
    int64_t is_smooth, columns, numbers, count;
    axis *axes;              /* cosine axes, and then categories */
    const double *scales;    /* of a category: the distance between two levels */
    const double *landmarks; /* columns x count */
    const double *coefficients;
    double *mean_distances; /* categories x count: from an unknown level, which stands for the mean over all */
} matern;

static const void *read_matern(reader *from) {
    matern *out = allocate(from, 1, sizeof *out);
    if (!out) return NULL;
    out->is_smooth = read_below(from, 2);
    out->columns = read_below(from, MAX_MATERN_COLUMNS + 1);
    out->numbers = read_below(from, out->columns + 1);
    out->count = read_count(from);
    out->axes = allocate(from, out->columns, sizeof *out->axes);
    for (int64_t j = 0; !from->failed && j < out->columns; j++) {
        read_axis(from, out->axes + j);
        require(from, j < out->numbers ? is_warped(out->axes + j) : out->axes[j].kind == CATEGORY);
    }
    out->scales = read_reals(from, out->columns);
    out->landmarks = read_reals(from, out->columns * out->count);
    out->coefficients = read_reals(from, out->count);
    out->mean_distances = allocate(from, (out->columns - out->numbers) * out->count, sizeof(double));
    for (int64_t j = out->numbers; !from->failed && j < out->columns; j++)
        for (int64_t i = 0; i < out->count; i++) {
            int64_t level = known_level(out->axes + j, out->landmarks[j * out->count + i]);
            double share = level < 0 ? 0 : out->axes[j].shares[level];
            out->mean_distances[(j - out->numbers) * out->count + i] = -log(share + (1 - share) * exp(-out->scales[j]));
        }
    return out;
}

/* Writes the point's coordinates. An unknown level is -1. */
static void place_matern_point(const matern *form, const double *x, double *point) {
    for (int64_t j = 0; j < form->columns; j++) {
        const axis *a = form->axes + j;
        if (j < form->numbers) point[j] = form->scales[j] * curve_value(&a->warp, standardise(a, x));
        else point[j] = (double)known_level(a, x[a->column]);
    }
}

/* exp(-distance) across vector lanes. Coefficients may be large and cancel, so it is good to the last digits. */
static inline double matern_decay(double distance) {
    static const double inverse_factorials[] = {
        1 / 479001600.0, 1 / 39916800.0, 1 / 3628800.0, 1 / 362880.0, 1 / 40320.0, 1 / 5040.0, 1 / 720.0,
        1 / 120.0,       1 / 24.0,       1 / 6.0,       0.5,          1.0,         1.0};
    double bounded = distance < 100 ? (distance > 0 ? distance : 0) : 100, sum = 1 / 6227020800.0, power;
    int32_t halvings = (int32_t)(bounded * 1.4426950408889634 + 0.5);
    double rest = halvings * 6.93147180369123816490e-01 - bounded + halvings * 1.90821492927058770002e-10;
    uint64_t bits = (uint64_t)(1023 - halvings) << 52;
    memcpy(&power, &bits, sizeof power);
    for (int k = 0; k < 13; k++) sum = sum * rest + inverse_factorials[k];
    return sum * power;
}

/* At `count` landmarks from `first`, a term is decays * (1 + radii). The radii of the rough kernel are 0. */
static inline void matern_tile(const matern *form, const double *point, int64_t first, int count, double *decays,
                               double *radii) {
    for (int i = 0; i < count; i++) decays[i] = radii[i] = 0;
    for (int64_t j = 0; j < form->columns; j++) {
        const double *column = form->landmarks + j * form->count + first, here = point[j], gap = form->scales[j];
        if (j >= form->numbers && here < 0) {
            const double *mean = form->mean_distances + (j - form->numbers) * form->count + first;
            for (int i = 0; i < count; i++) decays[i] += mean[i];
        } else if (j >= form->numbers) for (int i = 0; i < count; i++) decays[i] += column[i] != here ? gap : 0;
        else if (form->is_smooth) for (int i = 0; i < count; i++) radii[i] += (column[i] - here) * (column[i] - here);
        else for (int i = 0; i < count; i++) decays[i] += fabs(column[i] - here);
    }
    if (form->is_smooth) for (int i = 0; i < count; i++) radii[i] = sqrt(radii[i]);
    for (int i = 0; i < count; i++) decays[i] = form->coefficients[first + i] * matern_decay(decays[i] + radii[i]);
}

static inline int matern_tile_size(const matern *form, int64_t first) {
    return form->count - first < MATERN_TILE ? (int)(form->count - first) : MATERN_TILE;
}

static void add_matern_values(const void *data, double weight, const double *x, size_t stride, size_t rows,
                              double *out) {
    const matern *form = data;
    double point[MAX_MATERN_COLUMNS], decays[MATERN_TILE], radii[MATERN_TILE];
    for (size_t row = 0; row < rows; row++) {
        double sum = 0;
        place_matern_point(form, x + row * stride, point);
        for (int64_t first = 0; first < form->count; first += MATERN_TILE) {
            int count = matern_tile_size(form, first);
            matern_tile(form, point, first, count, decays, radii);
            for (int i = 0; i < count; i++) radii[i] += 1;
            sum += tile_dot(decays, radii, count);
        }
        out[row] += weight * sum;
    }
}

static void add_matern_gradient(const void *data, double weight, const double *x, double *out) {
    const matern *form = data;
    double point[MAX_MATERN_COLUMNS], slopes[MAX_MATERN_COLUMNS] = {0}, decays[MATERN_TILE], radii[MATERN_TILE];
    place_matern_point(form, x, point);
    for (int64_t first = 0; first < form->count; first += MATERN_TILE) {
        int count = matern_tile_size(form, first);
        matern_tile(form, point, first, count, decays, radii);
        for (int64_t j = 0; j < form->numbers; j++) {
            double ahead[MATERN_TILE];
            for (int i = 0; i < count; i++) ahead[i] = form->landmarks[j * form->count + first + i] - point[j];
            if (!form->is_smooth)
                for (int i = 0; i < count; i++) ahead[i] = ahead[i] > MATERN_KINK ? 1 : ahead[i] < -MATERN_KINK ? -1 : 0;
            slopes[j] += tile_dot(decays, ahead, count);
        }
    }
    for (int64_t j = 0; j < form->numbers; j++) {
        const axis *a = form->axes + j;
        double rate = form->scales[j] * curve_slope(&a->warp, standardise(a, x)) / a->half_range;
        out[a->column] += weight * slopes[j] * rate;
    }
}

static const form_kind MATERN = {read_matern, add_matern_values, add_matern_gradient};
