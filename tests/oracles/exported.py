"""A reader of exported files that follows the specification in `docs/embedding.md`, and uses none of armfast."""

import math
import struct
from functools import partial

import numpy as np
from numpy.polynomial import Legendre


class Reader:
    def __init__(self, buffer):
        self.rest = memoryview(buffer)

    def take(self, size):
        taken, self.rest = self.rest[:size], self.rest[size:]
        return taken

    def integer(self):
        return struct.unpack("<q", self.take(8))[0]

    def real(self):
        return struct.unpack("<d", self.take(8))[0]

    def array(self, *shape, dtype="<f8"):
        return np.frombuffer(self.take(8 * self.integer()), dtype).reshape(shape)

    def text(self):
        length = self.integer()
        return bytes(self.take(-(-length // 8) * 8)[:length]).decode()


def read_exported(buffer):
    """Return the columns' names, and the function of one point."""
    words, names = Reader(buffer), []
    assert (words.take(8), words.integer()) == (b"ARMFAST\0", 1)
    assert words.integer() % 2**64 == _checksum(words.rest)
    for _ in range(words.integer()):
        names.append(words.text())
        words.take(3 * 8)
        for _ in range(words.integer()):
            words.text()
    constant, forms = words.real(), []
    for _ in range(words.integer()):
        read_form = (_series, _ridge, _smoother, _matern)[words.integer()]
        forms.append((words.real(), read_form(words)))
    assert not words.rest
    return names, lambda x: constant + sum(weight * form(x) for weight, form in forms)


def _checksum(body):
    h = len(body) // 8
    for (word,) in struct.iter_unpack("<Q", body):
        h = (h ^ word) * 0x9E3779B97F4A7C15 % 2**64
        h ^= h >> 32
    return h


class Curve:
    def __init__(self, words):
        count = words.integer()
        self.breaks, self.cubics = words.array(count), words.array(count + 1, 4)

    def __call__(self, t):
        piece = np.sum(self.breaks <= t)
        return np.polyval(self.cubics[piece, ::-1], t - self.breaks[max(piece - 1, 0)])


def _legendre(degree, s):
    return math.sqrt(2 * degree + 1) * Legendre.basis(degree)(s)


def _wave(number, s):
    return math.sqrt(2) * (math.sin if number % 2 else math.cos)((number + 1) // 2 * 0.8 * math.pi * s)


class Axis:
    def __init__(self, words):
        self.kind, self.column = words.integer(), words.integer()
        if self.kind == 5:
            self.shares = words.array(words.integer())
        else:
            self.centre, self.half_range = words.real(), words.real()
            self.warp = Curve(words) if self.kind in (4, 6) else None

    def position(self, x):
        return (x[self.column] - self.centre) / self.half_range

    def level(self, x):
        """None if it is unknown."""
        code = x[self.column]
        return int(code) if code in range(len(self.shares)) and self.shares[int(code)] else None

    def function(self, number, x):
        if self.kind == 5:
            indicated = number % len(self.shares)
            return self.shares[indicated] if self.level(x) is None else float(self.level(x) == indicated)
        s, f = self.position(x), partial(self._inside, number)
        if self.kind == 4:
            return f(np.clip(s, *self.warp.breaks[[0, -1]]))
        if abs(s) <= 1 or self.kind == 0:
            return f(s)
        edge, step = np.sign(s), 1e-6 * np.sign(s)
        return f(edge) + (s - edge) * (3 * f(edge) - 4 * f(edge - step) + f(edge - 2 * step)) / (2 * step)

    def _inside(self, number, s):
        polynomials = {0: number, 1: number, 2: 0, 3: 2, 4: 1, 6: 1}[self.kind]
        if number <= polynomials:
            return _legendre(number, s)
        if self.warp is None:
            return _wave(number - polynomials, s)
        frequency, u = number - 1 - (self.kind == 6), self.warp(s)
        return math.sqrt(2) * math.cos(frequency * math.pi * u) if frequency else _legendre(2, 2 * u - 1)


def _series(words):
    axes = [Axis(words) for _ in range(words.integer())]
    shape = words.integer(), words.integer()
    factors = np.stack([words.array(*shape, dtype="<i8"), words.array(*shape, dtype="<i8")], axis=2)
    coefficients = words.array(shape[0])
    return lambda x: coefficients @ [math.prod(axes[a].function(k, x) for a, k in term if k) for term in factors]


def _ridge(words):
    offset, count = words.real(), words.integer()
    columns, centres, slopes = words.array(count, dtype="<i8"), words.array(count), words.array(count)
    categories = [(Axis(words), words.array(-1)) for _ in range(words.integer())]
    shape = (lambda t: (1 + math.tanh(t / 2)) / 2) if words.integer() else Curve(words)

    def value(x):
        effect = sum(effects[-1 if axis.level(x) is None else axis.level(x)] for axis, effects in categories)
        return shape(offset + slopes @ (x[columns] - centres) + effect)

    return value


def _smoother(words):
    rows, width, numbers, degree = (words.integer() for _ in range(4))
    columns, rates = words.array(width, dtype="<i8"), words.array(width)
    _low, _high, points, y = words.array(width), words.array(width), words.array(width, rows).T, words.array(rows)
    log_weight, _range = words.array(rows), words.real()

    def value(x):
        gaps = np.where(np.arange(width) < numbers, points - x[columns], points != x[columns])
        root = np.exp((log_weight - gaps**2 @ rates / 2) / 2)
        design = np.column_stack([np.ones(rows), gaps[:, : degree * numbers]])
        return np.linalg.lstsq(design * root[:, None], y * root)[0][0]

    return value


def _matern(words):
    is_smooth, width, numbers, count = (words.integer() for _ in range(4))
    axes = [Axis(words) for _ in range(width)]
    scales, landmarks, coefficients = words.array(width), words.array(width, count), words.array(count)

    def value(x):
        point = [scale * axis.warp(axis.position(x)) for scale, axis in zip(scales, axes[:numbers], strict=False)]
        r = np.linalg.norm(landmarks[:numbers].T - point, 2 if is_smooth else 1, axis=1)
        kernels = (1 + r * is_smooth) * np.exp(-r)
        for axis, scale, codes in zip(axes[numbers:], scales[numbers:], landmarks[numbers:], strict=True):
            same = axis.shares[codes.astype(int)] if axis.level(x) is None else codes == axis.level(x)
            kernels *= same + (1 - same) * np.exp(-scale)
        return coefficients @ kernels

    return value
