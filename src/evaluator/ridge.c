/* ---- Ridge functions: a curve, or the logistic function, of one projection of the point. ---- */

typedef struct {
    double offset;
    int64_t numbers, categories;
    const int64_t *columns;
    const double *centres, *slopes;
    axis *category_axes;
    const double **level_effects; /* for each category: one for each level, then their mean */
    int64_t is_logistic;
    curve shape;
} ridge;

static const void *read_ridge(reader *from) {
    ridge *out = allocate(from, 1, sizeof *out);
    if (!out) return NULL;
    out->offset = read_real(from);
    out->numbers = read_count(from);
    out->columns = read_indices(from, out->numbers, from->columns);
    out->centres = read_reals(from, out->numbers);
    out->slopes = read_reals(from, out->numbers);
    out->categories = read_count(from);
    out->category_axes = allocate(from, out->categories, sizeof *out->category_axes);
    out->level_effects = allocate(from, out->categories, sizeof *out->level_effects);
    for (int64_t c = 0; !from->failed && c < out->categories; c++) {
        read_axis(from, out->category_axes + c);
        require(from, out->category_axes[c].kind == CATEGORY);
        out->level_effects[c] = read_reals(from, out->category_axes[c].levels + 1);
    }
    out->is_logistic = read_below(from, 2);
    if (!out->is_logistic) read_curve(from, &out->shape);
    return out;
}

static inline double project(const ridge *form, const double *x) {
    double t = form->offset;
    for (int64_t j = 0; j < form->numbers; j++) t += form->slopes[j] * (x[form->columns[j]] - form->centres[j]);
    for (int64_t c = 0; c < form->categories; c++) {
        const axis *a = form->category_axes + c;
        int64_t level = known_level(a, x[a->column]);
        t += form->level_effects[c][level < 0 ? a->levels : level];
    }
    return t;
}

static inline double logistic(double t) { return 1 / (1 + exp(t < -700 ? 700 : -t)); }

static void add_ridge_values(const void *data, double weight, const double *x, size_t stride, size_t rows,
                             double *out) {
    const ridge *form = data;
    for (size_t row = 0; row < rows; row++) {
        double t = project(form, x + row * stride);
        out[row] += weight * (form->is_logistic ? logistic(t) : curve_value(&form->shape, t));
    }
}

static void add_ridge_gradient(const void *data, double weight, const double *x, double *out) {
    const ridge *form = data;
    double t = project(form, x);
    double slope = form->is_logistic ? logistic(t) * logistic(-t) : curve_slope(&form->shape, t);
    for (int64_t j = 0; j < form->numbers; j++) out[form->columns[j]] += weight * slope * form->slopes[j];
}

static const form_kind RIDGE = {read_ridge, add_ridge_values, add_ridge_gradient};
