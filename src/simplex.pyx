"""Least absolute deviations by the simplex method, with long steps along the steepest edge.

A vertex is a fit that passes through one *pinned* row for each term. Edge k moves the fit at pinned row k by one, and
leaves it at the others. The search starts at zero with nothing pinned, and the coordinate axes as its edges.
The design's terms must be about orthonormal: the tolerances, and the edges' lengths, rely on it.
"""

from libc.math cimport INFINITY, copysign, fabs, sqrt
from libc.stdint cimport uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset
from scipy.linalg.cython_blas cimport dgemv

from simd cimport LANES, add_multiple, dot, to_bits, total

cdef enum:
    # In place of a pinned row. An idle edge changes the fit at no row, so the terms are dependent.
    LOOSE = -1
    IDLE = -2

cdef enum:
    FEW_TERMS = 12  # for which a plain loop is quicker than BLAS
    CACHE_LINE = 64

cdef double LEAST_GAIN = 1e-11
cdef double LEAST_PIVOT = 1e-11
cdef double IDLE_SPEED = 1e-6


cdef struct Crossing:  # where a row's residual changes sign along an edge
    double step
    double bend  # how much the loss's slope rises there
    Py_ssize_t row


cdef inline double small_dot(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    cdef double product = 0.0
    cdef Py_ssize_t i
    if count >= LANES:
        return dot(a, b, count)
    for i in range(count):
        product += a[i] * b[i]
    return product


cdef Py_ssize_t find_turn(Crossing* crossings, Py_ssize_t count, double descent) noexcept nogil:
    """Return the place of the crossing at which the bends add up to `descent`, and move earlier ones before it."""
    cdef Py_ssize_t low = 0, high = count - 1, below, i
    cdef Crossing middle, each
    cdef double bends
    cdef bint is_earlier
    while low < high:
        middle = crossings[(low + high) // 2]
        crossings[(low + high) // 2] = crossings[high]
        below, bends = low, 0.0
        for i in range(low, high):
            each = crossings[i]
            is_earlier = (each.step < middle.step) | ((each.step == middle.step) & i & 1)  # ties go both ways
            crossings[i] = crossings[below]
            crossings[below] = each
            bends += each.bend * is_earlier
            below += is_earlier
        crossings[high] = crossings[below]
        crossings[below] = middle
        if bends >= descent and below > low:
            high = below - 1
        elif bends + middle.bend >= descent or below == high:
            return below
        else:
            descent -= bends + middle.bend
            low = below + 1
    return low


cdef class Simplex:
    """Minimises the sum of cost × |y − fit|. Jitter in y must keep more rows than terms from lying on one fit."""

    cdef Py_ssize_t terms, rows
    cdef Py_ssize_t padded  # the rows, rounded up to whole vectors; `side` is 0 on the extra ones
    cdef double reach  # a guess at the length of the next step
    cdef char* memory  # of the arrays of doubles
    cdef double* design  # terms × padded
    cdef double* cost
    cdef double* residual
    cdef double* side  # the cost with the residual's sign, or 0 at a pinned row
    cdef double* speed  # of the fit at each row, along the chosen edge
    cdef double* bend  # at each row's crossing, or 0 if that is out of reach
    cdef double* edges  # edges × terms
    cdef double* pull  # the rows' sum, weighted by `side`
    cdef double* one_row
    cdef Py_ssize_t* pinned
    cdef Py_ssize_t* chosen  # each row's place in the caller's arrays
    cdef Py_ssize_t* near
    cdef Crossing* crossings

    def __cinit__(self, Py_ssize_t terms, Py_ssize_t most_rows):
        cdef Py_ssize_t padded = (most_rows // LANES + 1) * LANES
        self.terms = terms
        self.memory = <char*> malloc(((terms + 5) * padded + (terms + 2) * terms) * sizeof(double) + CACHE_LINE)
        self.pinned = <Py_ssize_t*> malloc((terms + 2 * padded) * sizeof(Py_ssize_t))
        self.crossings = <Crossing*> malloc(padded * sizeof(Crossing))
        if not (self.memory and self.pinned and self.crossings):
            raise MemoryError
        self.design = <double*> (self.memory + -<uintptr_t> self.memory % CACHE_LINE)
        self.cost = self.design + terms * padded
        self.residual = self.cost + padded
        self.side = self.residual + padded
        self.speed = self.side + padded
        self.bend = self.speed + padded
        self.edges = self.bend + padded
        self.pull = self.edges + terms * terms
        self.one_row = self.pull + terms
        self.chosen = self.pinned + terms
        self.near = self.chosen + padded

    def __dealloc__(self):
        free(self.memory)
        free(self.pinned)
        free(self.crossings)

    def start(self, const double[:, ::1] design, const double[::1] y, const double[::1] cost):
        """Take a terms × rows problem."""
        cdef Py_ssize_t i
        with nogil:
            for i in range(y.shape[0]):
                self.chosen[i] = i
            self.load(&design[0, 0], y.shape[0], &y[0], &cost[0], y.shape[0])

    def advance(self, Py_ssize_t pivots):
        """Make at most so many pivots, and return whether this is the optimum."""
        cdef bint is_done
        with nogil:
            is_done = self.descend(pivots)
        return is_done

    def interpolate(self, const double[::1] y, double[::1] coefficients):
        """Put the fit through any y at the pinned rows."""
        self.pass_through(&y[0], &coefficients[0])

    def fit_splits(self, const double[:, ::1] design, const double[::1] y, const double[::1] jittered,
                   const double[::1] cost, const unsigned char[:, :] is_training, Py_ssize_t pivots,
                   double[:, ::1] coefficients):
        """Fit the rows in each column of `is_training`. The k-th of them has the k-th cost.

        A split whose terms are dependent, or that needs more pivots, leaves its row of `coefficients` as it was.
        """
        cdef Py_ssize_t split, i, count
        with nogil:
            for split in range(is_training.shape[1]):
                count = 0
                for i in range(y.shape[0]):
                    self.chosen[count] = i
                    count += is_training[i, split]
                self.load(&design[0, 0], y.shape[0], &jittered[0], &cost[0], count)
                if self.descend(pivots) and self.is_all_pinned():
                    self.pass_through(&y[0], &coefficients[split, 0])

    cdef void load(self, const double* design, Py_ssize_t stride, const double* y, const double* cost,
                   Py_ssize_t rows) noexcept nogil:
        """Copy the first `rows` of the chosen rows, and start afresh."""
        cdef Py_ssize_t terms = self.terms, padded = (rows + LANES - 1) // LANES * LANES, i, j
        cdef const Py_ssize_t* chosen = self.chosen
        cdef double* term
        self.rows, self.padded = rows, padded
        for i in range(rows):
            self.residual[i], self.cost[i] = y[chosen[i]], cost[i]
            self.side[i] = copysign(cost[i], self.residual[i])
        for i in range(rows, padded):
            self.side[i] = self.residual[i] = 0.0
        self.reach = dot(self.side, self.residual, padded) / rows
        memset(self.speed, 0, padded * sizeof(double))  # some BLAS let NaN in their output survive
        memset(self.edges, 0, (terms + 1) * terms * sizeof(double))
        for j in range(terms):
            term = self.design + j * padded
            for i in range(rows):
                term[i] = design[j * stride + chosen[i]]
            for i in range(rows, padded):
                term[i] = 0.0
            self.pull[j] = dot(term, self.side, padded)
            self.edges[j * terms + j] = 1.0
            self.pinned[j] = LOOSE

    cdef bint is_all_pinned(self) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.terms):
            if self.pinned[k] < 0:
                return False
        return True

    cdef inline double* row(self, Py_ssize_t i) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.terms):
            self.one_row[j] = self.design[j * self.padded + i]
        return self.one_row

    cdef inline void set_side(self, Py_ssize_t i, double side) noexcept nogil:
        cdef double change = side - self.side[i]
        cdef Py_ssize_t j
        for j in range(self.terms):
            self.pull[j] += change * self.design[j * self.padded + i]
        self.side[i] = side

    cdef bint descend(self, Py_ssize_t pivots) noexcept nogil:
        cdef Py_ssize_t _pivot, k
        for _pivot in range(pivots):
            k = self.steepest_edge()
            if k < 0:
                return True
            self.follow(k)
        return False

    cdef Py_ssize_t steepest_edge(self) noexcept nogil:
        """Return -1 at the optimum. Loose edges go first, even if they gain nothing."""
        cdef Py_ssize_t k, best = -1
        cdef bint any_loose = False
        cdef double gain, steepness, steepest = -1.0
        cdef const double* edge
        for k in range(self.terms):
            any_loose |= self.pinned[k] == LOOSE
        for k in range(self.terms):
            if self.pinned[k] == IDLE or (any_loose and self.pinned[k] != LOOSE):
                continue
            edge = self.edges + k * self.terms
            gain = fabs(small_dot(self.pull, edge, self.terms)) - (0.0 if any_loose else self.cost[self.pinned[k]])
            if any_loose or gain > LEAST_GAIN:
                steepness = gain * gain / small_dot(edge, edge, self.terms)
                if steepness > steepest:
                    best, steepest = k, steepness
        return best

    cdef void follow(self, Py_ssize_t k) noexcept nogil:
        """Go along edge k for as long as the loss falls, and pin the row that is crossed there."""
        cdef double* edge = self.edges + k * self.terms
        cdef Py_ssize_t released = self.pinned[k], count, turn, i
        cdef double slope = small_dot(self.pull, edge, self.terms)
        cdef double length = sqrt(small_dot(edge, edge, self.terms))
        cdef double descent = (fabs(slope) - (0.0 if released == LOOSE else self.cost[released])) / length
        self.measure_speeds(edge, copysign(1.0, slope) / length)
        count = self.collect_crossings(descent)
        if count == 0 or (released == LOOSE and dot(self.speed, self.speed, self.rows) < IDLE_SPEED * IDLE_SPEED):
            self.pinned[k] = IDLE
            return
        turn = find_turn(self.crossings, count, descent)
        self.reach = 2.0 * self.crossings[turn].step
        add_multiple(self.residual, -self.crossings[turn].step, self.speed, self.padded)
        for i in range(turn):
            self.set_side(self.crossings[i].row, -self.side[self.crossings[i].row])
        if released != LOOSE:
            self.set_side(released, copysign(self.cost[released], -slope))
        self.pin(k, self.crossings[turn].row)

    cdef void measure_speeds(self, double* edge, double factor) noexcept nogil:
        cdef const double* term = self.design
        cdef double* speed = self.speed
        cdef double first, second, zero = 0.0
        cdef int rows = <int> self.padded, terms = <int> self.terms, one = 1
        cdef Py_ssize_t i, j
        if terms > FEW_TERMS:
            dgemv("N", &rows, &terms, &factor, self.design, &rows, edge, &one, &zero, speed, &one)
            return
        first = factor * edge[0] * (terms % 2)
        for i in range(rows):
            speed[i] = first * term[i]
        for j in range(terms % 2, terms, 2):  # two terms at a time, which halves the stores
            term, first, second = self.design + j * rows, factor * edge[j], factor * edge[j + 1]
            for i in range(rows):
                speed[i] += first * term[i] + second * term[rows + i]

    cdef Py_ssize_t collect_crossings(self, double descent) noexcept nogil:
        """List enough of the nearest crossings to end the descent. Most steps are short, and pass only a few."""
        cdef const double* bend = self.bend
        cdef Py_ssize_t* near = self.near
        cdef Py_ssize_t count = 0, attempt, i, row
        cdef double reach = self.reach
        for attempt in range(6):
            if self.find_bends(reach if attempt < 5 else INFINITY) > descent:
                break
            reach *= 3.0
        for i in range(self.rows):
            near[count] = i
            count += to_bits(bend[i]) != 0
        for i in range(count):
            row = near[i]
            self.crossings[i] = Crossing(fabs(self.residual[row] / self.speed[row]), bend[row], row)
        return count

    cdef double find_bends(self, double reach) noexcept nogil:
        """Fill `bend` for a step of this length, and return its sum."""
        cdef const double* residual = self.residual
        cdef const double* side = self.side
        cdef const double* speed = self.speed
        cdef double* bend = self.bend
        cdef double push, least = LEAST_PIVOT
        cdef Py_ssize_t i
        for i in range(self.padded):
            push = side[i] * speed[i]
            bend[i] = 2.0 * push if (push > least) & (fabs(residual[i]) < reach * fabs(speed[i])) else 0.0
        return total(bend, self.padded)

    cdef void pin(self, Py_ssize_t k, Py_ssize_t i) noexcept nogil:
        cdef Py_ssize_t terms = self.terms, other, j
        cdef double* edge = self.edges + k * terms
        cdef double* turned
        cdef const double* row = self.row(i)
        cdef double scale = 1.0 / small_dot(edge, row, terms)
        for j in range(terms):
            edge[j] *= scale
        for other in range(terms):
            if other != k:
                turned = self.edges + other * terms
                add_multiple(turned, -small_dot(turned, row, terms), edge, terms)
        self.set_side(i, 0.0)
        self.residual[i] = 0.0
        self.pinned[k] = i

    cdef void pass_through(self, const double* y, double* coefficients) noexcept nogil:
        """The second round removes the rounding error that the edges have gathered."""
        cdef Py_ssize_t terms = self.terms, _round, k, i
        cdef double miss
        memset(coefficients, 0, terms * sizeof(double))
        for _round in range(2):
            for k in range(terms):
                i = self.pinned[k]
                if i >= 0:
                    miss = y[self.chosen[i]] - small_dot(self.row(i), coefficients, terms)
                    add_multiple(coefficients, miss, self.edges + k * terms, terms)
