/* ---- Axes: the functions 1, 2, ... of one column, from which a series builds its terms. ---- */

#define MAX_AXIS_FUNCTIONS 256 /* of a number; a category has one for each level */
#define MAX_TILE 64            /* points tabulated together, so that the recurrences run across vector lanes */

/* Inlined into each caller, so that one point gets code without loops over points. */
#ifdef __GNUC__
#define SPECIALISED static inline __attribute__((always_inline))
#else
#define SPECIALISED static inline
#endif

static const double PI = 3.14159265358979323846, ROOT_2 = 1.41421356237309504880, ROOT_3 = 1.73205080756887729353;
static const double ROOT_5 = 2.23606797749978969641;
/* The periodic bases use 80% of their period, so that the ends of the column stay apart. */
static const double HALF_ARC = 0.8 * 3.14159265358979323846;

enum { UNBOUNDED_POLYNOMIAL, POLYNOMIAL, TRIGONOMETRIC, FOURIER, COSINE, CATEGORY, BENT_COSINE, AXIS_KINDS };

typedef struct {
    int64_t kind, column;
    double centre, half_range; /* s = (x - centre) / half_range is in [-1, 1] within the bounds */
    curve warp;                /* cosine: maps s to [0, 1] */
    int64_t levels;            /* category */
    const double *shares;      /* category: of the training rows */
    int64_t used;              /* how many functions the series needs */
} axis;

static inline int is_warped(const axis *a) { return a->kind == COSINE || a->kind == BENT_COSINE; }

static void read_axis(reader *from, axis *out) {
    out->kind = read_below(from, AXIS_KINDS);
    out->column = read_below(from, from->columns);
    if (out->kind == CATEGORY) {
        out->levels = read_count(from);
        out->shares = read_reals(from, out->levels);
        return;
    }
    out->centre = read_real(from);
    out->half_range = read_real(from);
    require(from, out->half_range > 0);
    if (is_warped(out)) read_curve(from, &out->warp);
}

/* Each `tabulate` function writes its kth function at the ith of `count` points to table[k * count + i]. */

/* Legendre polynomials from degree 1, scaled to unit variance on [-1, 1]. */
SPECIALISED void tabulate_legendre(const double *s, int count, int64_t functions, double *table) {
    double last_gain = ROOT_3;
    for (int i = 0; i < count; i++) table[i] = ROOT_3 * s[i];
    for (int64_t k = 1; k < functions; k++) {
        double degree = (double)(k + 1), gain = sqrt(4 - 1 / (degree * degree)), decay = gain / last_gain;
        double *row = table + k * count;
        if (k == 1) for (int i = 0; i < count; i++) row[i] = gain * s[i] * row[i - count] - decay;
        else for (int i = 0; i < count; i++) row[i] = gain * s[i] * row[i - count] - decay * row[i - 2 * count];
        last_gain = gain;
    }
}

/* sqrt(2) times sin(a), cos(a), sin(2a), cos(2a), ... where a = HALF_ARC * s. */
SPECIALISED void tabulate_waves(const double *s, int count, int64_t functions, double *table) {
    double sine[MAX_TILE], cosine[MAX_TILE];
    if (functions < 1) return;
    for (int i = 0; i < count; i++) sine[i] = sin(HALF_ARC * s[i]), cosine[i] = cos(HALF_ARC * s[i]);
    for (int64_t k = 0; k < functions; k++) {
        double *row = table + k * count;
        if (k < 2) for (int i = 0; i < count; i++) row[i] = ROOT_2 * (k ? cosine[i] : sine[i]);
        else if (k < 4) for (int i = 0; i < count; i++) row[i] = 2 * cosine[i] * row[i - 2 * count] - (k == 3) * ROOT_2;
        else for (int i = 0; i < count; i++) row[i] = 2 * cosine[i] * row[i - 2 * count] - row[i - 4 * count];
    }
}

/* cos(pi u) for u in [0, 1], as a sine series about 1/2: unlike libm's cos, it runs across vector lanes. */
static inline double cos_pi(double u) {
    static const double c[] = {1.0, -1 / 6.0, 1 / 120.0, -1 / 5040.0, 1 / 362880.0, -1 / 39916800.0, 1 / 6227020800.0,
        -1 / 1307674368000.0, 1 / 355687428096000.0, -1 / 121645100408832000.0, 1 / 51090942171709440000.0};
    /* Summed in groups, which one point can work on at the same time. */
    double a = PI * (0.5 - u), a2 = a * a, a4 = a2 * a2, a8 = a4 * a4;
    double low = c[0] + a2 * c[1] + a4 * (c[2] + a2 * c[3]), middle = c[4] + a2 * c[5] + a4 * (c[6] + a2 * c[7]);
    return a * (low + a8 * (middle + a8 * (c[8] + a2 * c[9] + a4 * c[10])));
}

/* sqrt(2) cos(pi j u) for j = 1, 2, ... where u is the warp of s. A bent axis has a parabola in u before them. */
SPECIALISED void tabulate_cosines(const axis *a, const double *s, int count, int64_t functions, double *table) {
    double cosine[MAX_TILE];
    if (functions < 1) return;
    for (int i = 0; i < count; i++) cosine[i] = curve_value(&a->warp, s[i]);
    if (a->kind == BENT_COSINE) {
        for (int i = 0; i < count; i++) table[i] = ROOT_5 * (1 + 6 * cosine[i] * (cosine[i] - 1));
        table += count;
        if (--functions < 1) return;
    }
    for (int i = 0; i < count; i++) cosine[i] = cos_pi(cosine[i]), table[i] = ROOT_2 * cosine[i];
    for (int64_t k = 1; k < functions; k++) {
        double *row = table + k * count;
        if (k == 1) for (int i = 0; i < count; i++) row[i] = 2 * cosine[i] * row[i - count] - ROOT_2;
        else for (int i = 0; i < count; i++) row[i] = 2 * cosine[i] * row[i - count] - row[i - 2 * count];
    }
}

/* Returns the level that x codes, or -1 if there is none or the training rows lacked it. */
static inline int64_t known_level(const axis *a, double x) {
    return x >= 0 && x < (double)a->levels && x == floor(x) && a->shares[(int64_t)x] > 0 ? (int64_t)x : -1;
}

/* Indicators of the levels 1, 2, ... and last of level 0. An unknown level gets their means. */
static inline void tabulate_levels(const axis *a, const double *x, size_t stride, int count, double *table) {
    memset(table, 0, (size_t)(a->used * count) * sizeof *table);
    for (int i = 0; i < count; i++) {
        int64_t level = known_level(a, x[i * stride]), function = (level ? level : a->levels) - 1;
        if (level < 0) for (int64_t k = 0; k < a->used; k++) table[k * count + i] = a->shares[(k + 1) % a->levels];
        else if (function < a->used) table[function * count + i] = 1;
    }
}

static inline double clamp_to_bounds(const axis *a, double s) {
    /* A cosine axis is level beyond the outer breaks of its warp, which may lie far outside the data. */
    double low = a->kind == COSINE ? a->warp.breaks[0] : -1;
    double high = a->kind == COSINE ? a->warp.breaks[a->warp.count - 1] : 1;
    if (a->kind == UNBOUNDED_POLYNOMIAL) return s;
    return s < low ? low : s > high ? high : s;
}

/* How many functions are polynomials. Waves or cosines follow them. */
static inline int64_t polynomial_count(const axis *a) {
    int64_t most = a->kind == TRIGONOMETRIC ? 0 : is_warped(a) ? 1 : a->kind == FOURIER ? 2 : a->used;
    return a->used < most ? a->used : most;
}

/* The `slopes` functions write derivatives in s as the `tabulate` ones write values. `room` is as large as `table`. */

SPECIALISED void legendre_slopes(const double *s, int count, int64_t functions, double *room, double *table) {
    double sums[2][MAX_TILE];
    for (int i = 0; i < count; i++) sums[0][i] = 0, sums[1][i] = 1;
    tabulate_legendre(s, count, functions, room);
    for (int64_t k = 0; k < functions; k++) {
        /* P'(n + 1) = P'(n - 1) + (2n + 1) P(n), so odd and even degrees each keep a running sum. */
        double norm = sqrt(2.0 * (double)k + 3);
        for (int i = 0; i < count; i++) table[k * count + i] = norm * sums[(k + 1) % 2][i];
        for (int i = 0; i < count; i++) sums[k % 2][i] += norm * room[k * count + i];
    }
}

/* `room` needs one more row if `functions` is odd. */
SPECIALISED void wave_slopes(const double *s, int count, int64_t functions, double *room, double *table) {
    tabulate_waves(s, count, functions + functions % 2, room);
    for (int64_t k = 0; k < functions; k++) {
        double rate = HALF_ARC * (double)(k / 2 + 1) * (k % 2 ? -1 : 1);
        for (int i = 0; i < count; i++) table[k * count + i] = rate * room[(k ^ 1) * count + i];
    }
}

SPECIALISED void cosine_slopes(const axis *a, const double *s, int count, int64_t functions, double *table) {
    double u[MAX_TILE], stretch[MAX_TILE], twice_cosine[MAX_TILE], sine[MAX_TILE], last_sine[MAX_TILE];
    for (int i = 0; i < count; i++) u[i] = curve_value(&a->warp, s[i]), stretch[i] = inner_slope(&a->warp, s[i]);
    if (a->kind == BENT_COSINE) {
        for (int i = 0; i < count; i++) table[i] = ROOT_5 * (12 * u[i] - 6) * stretch[i];
        table += count, functions--;
    }
    for (int i = 0; i < count; i++) {
        twice_cosine[i] = 2 * cos_pi(u[i]);
        sine[i] = -ROOT_2 * PI * stretch[i] * cos_pi(fabs(u[i] - 0.5)), last_sine[i] = 0;
    }
    for (int64_t k = 0; k < functions; k++)
        for (int i = 0; i < count; i++) {
            double next_sine = twice_cosine[i] * sine[i] - last_sine[i];
            table[k * count + i] = (double)(k + 1) * sine[i];
            last_sine[i] = sine[i], sine[i] = next_sine;
        }
}

/* Of a number's used functions. Outside the bounds they are those at the bound, or 0 on a cosine axis. */
SPECIALISED void axis_slopes(const axis *a, const double *s, int count, double *room, double *table) {
    int64_t polynomials = polynomial_count(a), others = a->used - polynomials;
    double inside[MAX_TILE];
    for (int i = 0; i < count; i++) inside[i] = clamp_to_bounds(a, s[i]);
    if (polynomials) legendre_slopes(inside, count, polynomials, room, table);
    if (others && is_warped(a)) cosine_slopes(a, inside, count, others, table + polynomials * count);
    else if (others) wave_slopes(inside, count, others, room, table + polynomials * count);
    for (int i = 0; a->kind == COSINE && i < count; i++)
        for (int64_t k = 0; inside[i] != s[i] && k < a->used; k++) table[k * count + i] = 0;
}

static inline double standardise(const axis *a, const double *x) { return (x[a->column] - a->centre) / a->half_range; }

static void continue_linearly(const axis *a, double s, int count, double *column) {
    double room[MAX_AXIS_FUNCTIONS], slopes[MAX_AXIS_FUNCTIONS], beyond = s - clamp_to_bounds(a, s);
    axis_slopes(a, &s, 1, room, slopes);
    for (int64_t k = 0; k < a->used; k++) column[k * count] += beyond * slopes[k];
}

/* Tabulates the used functions at `count` points, at most MAX_TILE, that lie `stride` apart. */
SPECIALISED void tabulate_axis(const axis *a, const double *x, size_t stride, int count, double *table) {
    double s[MAX_TILE], inside[MAX_TILE];
    int64_t polynomials = polynomial_count(a), others = a->used - polynomials;
    int any_outside = 0;
    if (a->kind == CATEGORY) {
        tabulate_levels(a, x + a->column, stride, count, table);
        return;
    }
    for (int i = 0; i < count; i++) s[i] = standardise(a, x + i * stride);
    for (int i = 0; i < count; i++) inside[i] = clamp_to_bounds(a, s[i]), any_outside |= inside[i] != s[i];
    if (polynomials) tabulate_legendre(inside, count, polynomials, table);
    if (is_warped(a)) tabulate_cosines(a, inside, count, others, table + polynomials * count);
    else tabulate_waves(inside, count, others, table + polynomials * count);
    for (int i = 0; any_outside && i < count; i++)
        if (inside[i] != s[i]) continue_linearly(a, s[i], count, table + i);
}
