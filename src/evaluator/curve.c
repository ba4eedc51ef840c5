/* ---- Curves: piecewise cubics, with one more piece than breaks. ---- */

typedef struct {
    int64_t count;
    const double *breaks;
    const double *cubics; /* rising powers of the distance from the piece's left break; the first piece uses its right */
} curve;

static void read_curve(reader *from, curve *out) {
    out->count = read_count(from);
    require(from, out->count > 0);
    out->breaks = read_reals(from, out->count);
    out->cubics = read_reals(from, 4 * (out->count + 1));
}

/* Returns how many breaks are at or below t. */
static inline int64_t find_piece(const curve *c, double t) {
    int64_t first = 0;
    for (int64_t left = c->count; left > 1; left -= left / 2) first += c->breaks[first + left / 2] <= t ? left / 2 : 0;
    return first + (c->breaks[first] <= t);
}

static inline double curve_value(const curve *c, double t) {
    int64_t piece = find_piece(c, t);
    const double *a = c->cubics + 4 * piece;
    double d = t - c->breaks[piece - (piece > 0)];
    return a[0] + d * (a[1] + d * (a[2] + d * a[3]));
}

static double piece_slope(const curve *c, int64_t piece, double t) {
    const double *a = c->cubics + 4 * piece;
    double d = t - c->breaks[piece - (piece > 0)];
    return a[1] + d * (2 * a[2] + d * 3 * a[3]);
}

/* On a break, this is the mean of both sides. */
static double curve_slope(const curve *c, double t) {
    int64_t piece = find_piece(c, t);
    double slope = piece_slope(c, piece, t);
    return piece > 0 && t == c->breaks[piece - 1] ? (slope + piece_slope(c, piece - 1, t)) / 2 : slope;
}

/* For a curve that is smooth between its first and last break: on those two, this is the slope on the inner side. */
static double inner_slope(const curve *c, double t) {
    return piece_slope(c, find_piece(c, t) - (t == c->breaks[c->count - 1]), t);
}
