/* ---- Smoothers: the local mean, or local plane, of the training rows under a Gaussian kernel. ---- */

#define MAX_SLOPES 64
#define SMOOTHER_TILE 64

/* A row whose log weight is this far below the heaviest row's changes no digit of the result. */
static const double NEGLIGIBLE = -80;
/* A local plane has no slope in a column that the earlier ones explain but for this share of its variance, */
static const double LEAST_OWN_SHARE = 1e-7;
/* nor in one whose variance is below this share of the squared distance from its mean to the point. */
static const double LEAST_SUPPORT = 1e-16;

typedef struct {
    int64_t rows, width;
    int64_t numbers, slopes; /* numbers come before categories; a plane has a slope in each, and a mean in none */
    const int64_t *columns;
    const double *rates;      /* 1 / bandwidth^2 */
    const double *low, *high; /* of each column */
    const double *x;          /* width by rows; a lone number is sorted */
    const double *y, *log_weight;
    double log_weight_range;
} smoother;

/* The rows that count at one point, and their weighted least squares. Index `slopes` stands for y. */
typedef struct {
    int64_t first, end;
    int64_t anchor; /* the heaviest row: measuring from it keeps a tiny local variance exact */
    double top, total, value;
    double mean[MAX_SLOPES + 1], lever[MAX_SLOPES + 1], inverse_pivot[MAX_SLOPES];
    double moments[(MAX_SLOPES + 1) * (MAX_SLOPES + 2) / 2]; /* a lower triangle, row by row */
} local_fit;

static inline int is_on_line(const smoother *form) { return form->width == 1 && form->numbers == 1; }

static const void *read_smoother(reader *from) {
    smoother *out = allocate(from, 1, sizeof *out);
    if (!out) return NULL;
    out->rows = read_count(from);
    out->width = read_count(from);
    out->numbers = read_below(from, out->width + 1);
    out->slopes = read_below(from, 2) * out->numbers;
    require(from, out->rows > 0 && out->width > 0 && out->slopes <= MAX_SLOPES);
    out->columns = read_indices(from, out->width, from->columns);
    out->rates = read_reals(from, out->width);
    out->low = read_reals(from, out->width);
    out->high = read_reals(from, out->width);
    out->x = read_reals(from, out->width * out->rows);
    out->y = read_reals(from, out->rows);
    out->log_weight = read_reals(from, out->rows);
    out->log_weight_range = read_real(from);
    for (int64_t j = 0; !from->failed && j < out->width; j++) require(from, out->rates[j] >= 0);
    for (int64_t i = 1; !from->failed && is_on_line(out) && i < out->rows; i++)
        require(from, out->x[i - 1] <= out->x[i]);
    return out;
}

static inline double clamp(double value, double low, double high) {
    return value < low ? low : value > high ? high : value;
}

/* Writes `count` rows' exponents less half their squared distance in column j, up to a constant.
   Distances are taken from the nearest point within the bounds, as those from a far point would round to one value. */
static inline void subtract_distances(const smoother *form, int64_t j, double point, int64_t first, int count,
                                      const double *exponents, double *out) {
    const double *x = form->x + j * form->rows + first;
    double half_rate = form->rates[j] / 2, inside = clamp(point, form->low[j], form->high[j]);
    double pull = clamp(clamp(point - inside, -1e150, 1e150) * form->rates[j], -1e200, 1e200);
    if (j >= form->numbers) for (int i = 0; i < count; i++) out[i] = exponents[i] - (x[i] == point ? 0 : half_rate);
    else
        for (int i = 0; i < count; i++) out[i] = exponents[i] - (x[i] - inside) * (half_rate * (x[i] - inside) - pull);
}

static inline double line_exponent(const smoother *form, double point, int64_t row) {
    double exponent = 0;
    subtract_distances(form, 0, point, row, 1, &exponent, &exponent);
    return exponent;
}

/* On a line: keeps to the rows that count beside one of the two given, which lie on either side of the point. */
static void narrow_to_neighbours(const smoother *form, double point, int64_t left, int64_t right, local_fit *fit) {
    double from_left = line_exponent(form, point, left), from_right = line_exponent(form, point, right);
    double least = (from_left > from_right ? from_left : from_right) + NEGLIGIBLE - form->log_weight_range;
    int64_t first = from_left < least ? right : left, end = (from_right < least ? left : right) + 1;
    while (first > 0 && line_exponent(form, point, first - 1) >= least) first -= 4 + (end - first) / 8;
    while (end < form->rows && line_exponent(form, point, end) >= least) end += 4 + (end - first) / 8;
    fit->first = first < 0 ? 0 : first;
    end += (8 - (end - fit->first) % 8) % 8; /* whole vectors are quicker than fewer rows */
    fit->end = end > form->rows ? form->rows : end;
}

static void find_rows(const smoother *form, const double *point, local_fit *fit) {
    int64_t left = 0, right = form->rows - 1;
    fit->first = 0, fit->end = form->rows;
    if (!is_on_line(form)) return;
    while (right - left > 1) {
        int64_t middle = left + (right - left) / 2;
        if (form->x[middle] <= point[form->columns[0]]) left = middle;
        else right = middle;
    }
    narrow_to_neighbours(form, point[form->columns[0]], left, right, fit);
}

/* Writes the log weights of a tile of rows from `first`, and returns how many there are. */
static inline int tile_exponents(const smoother *form, const double *point, int64_t first, int64_t end, double *out) {
    int count = end - first < SMOOTHER_TILE ? (int)(end - first) : SMOOTHER_TILE;
    subtract_distances(form, 0, point[form->columns[0]], first, count, form->log_weight + first, out);
    for (int64_t j = 1; j < form->width; j++)
        subtract_distances(form, j, point[form->columns[j]], first, count, out, out);
    return count;
}

/* Writes the weights of a tile of rows, and returns how many there are.
   exp(t) is exp(t / 256) squared 8 times: unlike libm's exp, that runs across vector lanes. */
static inline int tile_weights(const smoother *form, const double *point, const local_fit *fit, int64_t first,
                               double *out) {
    static const double inverse_factorials[] = {1 / 3628800.0, 1 / 362880.0, 1 / 40320.0, 1 / 5040.0, 1 / 720.0,
                                                1 / 120.0,     1 / 24.0,     1 / 6.0,     0.5,        1.0, 1.0};
    int count = tile_exponents(form, point, first, fit->end, out), padded = (count + 7) / 8 * 8;
    for (int i = count; i < padded; i++) out[i] = -INFINITY;
    for (int i = 0; i < padded; i++) {
        double t = out[i] - fit->top, small = t / 256, root = 1 / 39916800.0;
        for (int k = 0; k < 11; k++) root = root * small + inverse_factorials[k];
        out[i] = t > NEGLIGIBLE ? root : 0;
    }
    for (int i = 0; i < padded; i++)
        for (int k = 0; k < 8; k++) out[i] *= out[i];
    return count;
}

/* Separate lanes let the compiler use vectors without reordering a sum. */
static inline double tile_dot(const double *a, const double *b, int count) {
    double lanes[8] = {0}, tail = 0;
    for (int run = 0; run < count / 8; run++)
        for (int lane = 0; lane < 8; lane++) lanes[lane] += a[8 * run + lane] * b[8 * run + lane];
    for (int i = count / 8 * 8; i < count; i++) tail += a[i] * b[i];
    return ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7])) + tail;
}

static inline double tile_sum(const double *a, int count) {
    double ones[SMOOTHER_TILE];
    for (int i = 0; i < SMOOTHER_TILE; i++) ones[i] = 1;
    return tile_dot(a, ones, count);
}

static inline const double *variable(const smoother *form, int64_t j) {
    return j < form->slopes ? form->x + j * form->rows : form->y;
}

static inline double *moment_row(local_fit *fit, int64_t j) { return fit->moments + j * (j + 1) / 2; }

static void find_anchor(const smoother *form, const double *point, local_fit *fit) {
    double exponents[SMOOTHER_TILE];
    fit->top = -INFINITY, fit->anchor = -1;
    for (int64_t first = fit->first; first < fit->end; first += SMOOTHER_TILE) {
        int count = tile_exponents(form, point, first, fit->end, exponents);
        int64_t heavier = 0;
        for (int i = 0; i < count; i++) heavier += exponents[i] > fit->top;
        for (int i = 0; heavier && i < count; i++)
            if (exponents[i] > fit->top) fit->top = exponents[i], fit->anchor = first + i;
    }
}

/* Finds the weighted means, measured from the anchor, and for a plane the covariances. */
static void find_moments(const smoother *form, const double *point, local_fit *fit) {
    double weights[SMOOTHER_TILE], weighted[SMOOTHER_TILE], gaps[MAX_SLOPES + 1][SMOOTHER_TILE];
    int64_t slopes = form->slopes;
    fit->total = 0;
    for (int64_t j = 0; j <= slopes; j++) fit->mean[j] = 0;
    for (int64_t k = 0; k < (slopes + 1) * (slopes + 2) / 2; k++) fit->moments[k] = 0;
    for (int64_t first = fit->first; first < fit->end; first += SMOOTHER_TILE) {
        int count = tile_weights(form, point, fit, first, weights);
        double total = tile_sum(weights, count);
        fit->total += total;
        for (int64_t j = 0; total > 0 && j <= slopes; j++) {
            const double *values = variable(form, j);
            for (int i = 0; i < count; i++) gaps[j][i] = values[first + i] - values[fit->anchor];
            fit->mean[j] += tile_dot(weights, gaps[j], count);
            for (int i = 0; slopes && i < count; i++) weighted[i] = weights[i] * gaps[j][i];
            for (int64_t k = 0; k <= j && k < slopes; k++) moment_row(fit, j)[k] += tile_dot(weighted, gaps[k], count);
        }
    }
    for (int64_t j = 0; j <= slopes; j++) {
        double *row = moment_row(fit, j);
        fit->mean[j] /= fit->total;
        for (int64_t k = 0; k <= j && k < slopes; k++) row[k] = row[k] / fit->total - fit->mean[j] * fit->mean[k];
    }
}

/* Gaussian elimination, which carries along the point's distance from the mean. */
static void solve_plane(const smoother *form, const double *point, local_fit *fit) {
    double least_pivot[MAX_SLOPES];
    int64_t slopes = form->slopes;
    for (int64_t j = 0; j < slopes; j++) {
        double lever = fit->lever[j] = point[form->columns[j]] - variable(form, j)[fit->anchor] - fit->mean[j];
        least_pivot[j] = LEAST_OWN_SHARE * moment_row(fit, j)[j] + LEAST_SUPPORT * lever * lever + 1e-300;
    }
    fit->lever[slopes] = 0;
    for (int64_t j = 0; j < slopes; j++) {
        double pivot = moment_row(fit, j)[j];
        fit->inverse_pivot[j] = pivot > least_pivot[j] ? 1 / pivot : 0;
        for (int64_t later = j + 1; fit->inverse_pivot[j] > 0 && later <= slopes; later++) {
            double *row = moment_row(fit, later), multiple = row[j] * fit->inverse_pivot[j];
            for (int64_t k = j + 1; k <= later; k++) row[k] -= multiple * moment_row(fit, k)[j];
            fit->lever[later] -= multiple * fit->lever[j];
        }
    }
    fit->value = form->y[fit->anchor] + fit->mean[slopes] - fit->lever[slopes];
}

/* Fits the rows from `fit->first` to `fit->end`. The value is NaN if none has any weight. */
static double fit_locally(const smoother *form, const double *point, local_fit *fit) {
    find_anchor(form, point, fit);
    if (fit->anchor < 0) return NAN;
    find_moments(form, point, fit);
    solve_plane(form, point, fit);
    return fit->value;
}

static void add_smoother_values(const void *data, double weight, const double *x, size_t stride, size_t rows,
                                double *out) {
    local_fit fit;
    for (size_t row = 0; row < rows; row++) {
        find_rows(data, x + row * stride, &fit);
        out[row] += weight * fit_locally(data, x + row * stride, &fit);
    }
}

/* Finds the plane's slopes, and the `tilts` by which a row's position changes its influence at the point. */
static void substitute_back(const smoother *form, local_fit *fit, double *slopes, double *tilts) {
    for (int64_t j = form->slopes - 1; j >= 0; j--) {
        slopes[j] = moment_row(fit, form->slopes)[j], tilts[j] = fit->lever[j];
        for (int64_t later = j + 1; later < form->slopes; later++) {
            slopes[j] -= moment_row(fit, later)[j] * slopes[later];
            tilts[j] -= moment_row(fit, later)[j] * tilts[later];
        }
        slopes[j] = fit->inverse_pivot[j] > 0 ? slopes[j] * fit->inverse_pivot[j] : 0;
        tilts[j] = fit->inverse_pivot[j] > 0 ? tilts[j] * fit->inverse_pivot[j] : 0;
    }
}

/* Moving the point climbs the plane, and shifts weight between rows, which pull by influence times residual. */
static void add_smoother_gradient(const void *data, double weight, const double *point, double *out) {
    const smoother *form = data;
    double slopes[MAX_SLOPES], tilts[MAX_SLOPES];
    double pulls[SMOOTHER_TILE], residuals[SMOOTHER_TILE], influences[SMOOTHER_TILE], gaps[SMOOTHER_TILE];
    local_fit fit;
    find_rows(form, point, &fit);
    if (isnan(fit_locally(form, point, &fit))) return;
    substitute_back(form, &fit, slopes, tilts);
    for (int64_t j = 0; j < form->slopes; j++) out[form->columns[j]] += weight * slopes[j];
    for (int64_t first = fit.first; first < fit.end; first += SMOOTHER_TILE) {
        int count = tile_weights(form, point, &fit, first, pulls);
        for (int i = 0; i < count; i++) {
            residuals[i] = form->y[first + i] - form->y[fit.anchor] - fit.mean[form->slopes];
            influences[i] = 1;
        }
        for (int64_t j = 0; j < form->slopes; j++) {
            const double *x = form->x + j * form->rows;
            for (int i = 0; i < count; i++) {
                double gap = x[first + i] - x[fit.anchor] - fit.mean[j];
                residuals[i] -= slopes[j] * gap, influences[i] += tilts[j] * gap;
            }
        }
        for (int i = 0; i < count; i++) pulls[i] = pulls[i] > 0 ? pulls[i] * influences[i] * residuals[i] : 0;
        for (int64_t j = 0; j < form->numbers; j++) {
            const double *x = form->x + j * form->rows;
            for (int i = 0; i < count; i++) gaps[i] = x[first + i] - x[fit.anchor];
            out[form->columns[j]] += weight / fit.total * tile_dot(pulls, gaps, count) * form->rates[j];
        }
    }
}

static const form_kind SMOOTHER = {read_smoother, add_smoother_values, add_smoother_gradient};
