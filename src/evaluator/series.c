/* ---- Series: a linear combination of terms, each a product of axis functions. ---- */

#define MAX_TABLE 2048 /* functions of all axes together; the table lives on the stack */
#define MAX_FACTORS 64
#define SERIES_TILE 16

typedef struct {
    int64_t axis_count, count, factors;
    axis *axes;
    int64_t *slots;     /* count x factors places in the table, whose first place holds the constant 1 */
    int64_t table_size;
} terms;

typedef struct {
    terms terms;
    const double *coefficients;
} series;

static void read_terms(reader *from, terms *out) {
    const int64_t *axis_of, *function_of;
    int64_t *offsets, cells;
    out->axis_count = read_count(from);
    out->axes = allocate(from, out->axis_count, sizeof *out->axes);
    for (int64_t a = 0; !from->failed && a < out->axis_count; a++) read_axis(from, out->axes + a);
    out->count = read_count(from);
    out->factors = read_below(from, MAX_FACTORS + 1);
    require(from, out->factors > 0);
    cells = out->count * out->factors;
    axis_of = read_indices(from, cells, out->axis_count ? out->axis_count : 1);
    function_of = read_indices(from, cells, out->axis_count ? MAX_COUNT : 1);
    out->slots = allocate(from, cells, sizeof *out->slots);
    offsets = allocate(from, out->axis_count, sizeof *offsets);
    if (from->failed) return;

    for (int64_t i = 0; i < cells; i++)
        if (function_of[i] && function_of[i] > out->axes[axis_of[i]].used) out->axes[axis_of[i]].used = function_of[i];
    out->table_size = 1;
    for (int64_t a = 0; a < out->axis_count; a++) {
        require(from, out->axes[a].used <= (out->axes[a].kind == CATEGORY ? out->axes[a].levels : MAX_AXIS_FUNCTIONS));
        offsets[a] = out->table_size - 1;
        out->table_size += out->axes[a].used;
    }
    for (int64_t i = 0; i < cells; i++) out->slots[i] = function_of[i] ? offsets[axis_of[i]] + function_of[i] : 0;
}

static const void *read_series(reader *from) {
    series *out = allocate(from, 1, sizeof *out);
    if (!out) return NULL;
    read_terms(from, &out->terms);
    require(from, out->terms.table_size <= MAX_TABLE);
    out->coefficients = read_reals(from, out->terms.count);
    return out;
}

SPECIALISED void tabulate_terms(const terms *t, const double *x, size_t stride, int count, double *table) {
    for (int i = 0; i < count; i++) table[i] = 1;
    table += count;
    for (const axis *a = t->axes; a < t->axes + t->axis_count; table += a->used * count, a++)
        if (a->used) tabulate_axis(a, x, stride, count, table);
}

SPECIALISED void multiply_factors(const terms *t, int64_t term, const double *table, int count, double *product) {
    const int64_t *slots = t->slots + term * t->factors;
    for (int i = 0; i < count; i++) product[i] = table[slots[0] * count + i];
    for (int64_t f = 1; f < t->factors; f++)
        for (int i = 0; i < count; i++) product[i] *= table[slots[f] * count + i];
}

SPECIALISED void add_series_tile(const series *form, double weight, const double *x, size_t stride, int count,
                                 double *table, double *out) {
    double sums[SERIES_TILE] = {0}, product[SERIES_TILE];
    tabulate_terms(&form->terms, x, stride, count, table);
    for (int64_t term = 0; term < form->terms.count; term++) {
        multiply_factors(&form->terms, term, table, count, product);
        for (int i = 0; i < count; i++) sums[i] += form->coefficients[term] * product[i];
    }
    for (int i = 0; i < count; i++) out[i] += weight * sums[i];
}

static void add_series_values(const void *data, double weight, const double *x, size_t stride, size_t rows,
                              double *out) {
    const series *form = data;
    double table[2 * MAX_TABLE];
    size_t row = 0;
    if (form->terms.table_size * SERIES_TILE <= 2 * MAX_TABLE)
        for (; row + SERIES_TILE <= rows; row += SERIES_TILE)
            add_series_tile(form, weight, x + row * stride, stride, SERIES_TILE, table, out + row);
    for (; row < rows; row++) add_series_tile(form, weight, x + row * stride, stride, 1, table, out + row);
}

/* `out` has the stride of `x`. For each point, `room` holds two tables and twice the functions of an axis. */
SPECIALISED void add_series_gradients(const series *form, double weight, const double *x, size_t stride, int count,
                                      double *room, double *out) {
    const terms *t = &form->terms;
    double *table = room, *by_function = table + t->table_size * count, *slopes = by_function + t->table_size * count;
    double rest[SERIES_TILE], s[SERIES_TILE], sums[SERIES_TILE];
    tabulate_terms(t, x, stride, count, table);
    memset(by_function, 0, (size_t)(t->table_size * count) * sizeof *by_function);
    for (int64_t term = 0; term < t->count; term++) {
        const int64_t *slots = t->slots + term * t->factors;
        for (int64_t f = 0; f < t->factors; f++) {
            if (!slots[f]) continue;
            for (int i = 0; i < count; i++) rest[i] = form->coefficients[term];
            for (int64_t other = 0; other < t->factors; other++)
                for (int i = 0; i < count; i++) rest[i] *= table[(other == f ? 0 : slots[other]) * count + i];
            for (int i = 0; i < count; i++) by_function[slots[f] * count + i] += rest[i];
        }
    }
    by_function += count;
    for (const axis *a = t->axes; a < t->axes + t->axis_count; by_function += a->used * count, a++) {
        if (a->kind == CATEGORY || !a->used) continue;
        for (int i = 0; i < count; i++) s[i] = standardise(a, x + i * stride), sums[i] = 0;
        axis_slopes(a, s, count, slopes + MAX_AXIS_FUNCTIONS * count, slopes);
        for (int64_t k = 0; k < a->used; k++)
            for (int i = 0; i < count; i++) sums[i] += by_function[k * count + i] * slopes[k * count + i];
        for (int i = 0; i < count; i++) sums[i] = weight * sums[i] / a->half_range;
        for (int i = 0; i < count; i++) out[i * stride + a->column] += sums[i];
    }
}

static void add_series_gradient(const void *data, double weight, const double *x, double *out) {
    double room[2 * (MAX_TABLE + MAX_AXIS_FUNCTIONS)];
    add_series_gradients(data, weight, x, 0, 1, room, out);
}

static const form_kind SERIES = {read_series, add_series_values, add_series_gradient};
