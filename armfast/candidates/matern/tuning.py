"""Chooses the kernel's scales and the variances by Newton steps on the marginal likelihood.

The rows are cut into blocks of neighbours that count as independent, so a step costs little however many there are.
"""

from dataclasses import replace

import numpy as np

from armfast._native import matern, positive
from armfast.candidates.shrinkage.systems import Cholesky
from armfast.forms.matern import Kernel
from armfast.support.arrays import Floats, Indices, Mask
from armfast.support.products import dot, gram, product
from armfast.support.records import frozen

_BLOCK_ROWS, _MOST_BLOCKS = 256, 8
_FEWEST_STEPS, _MOST_STEPS = 3, 10
_LEAST_GAIN = 0.01  # of log likelihood for each row: about 2% of the squared error
_LONGEST_STEP, _DAMPING = 1.5, 0.3
_VARIANCE_SPREADS = np.array([2.0, 2.0, 5.0, 5.0])  # of the normal priors on the logs of the four variances


@frozen
class TuningSample:
    points: Floats  # columns × rows, before scaling
    trend: Floats  # features × rows, each times its prior's standard deviation
    y: Floats
    weight: Floats
    groups: Indices | None

    def block(self, rows: Indices) -> "Block":
        trend = self.trend.take(rows, axis=1)
        same_group = None if self.groups is None else np.equal.outer(self.groups[rows], self.groups[rows])
        return Block(self.points.take(rows, axis=1), gram(trend.T), same_group, self.y[rows], self.weight[rows])


@frozen
class Process:
    """y is a constant plus four parts, which have these variances."""

    kernel: Kernel
    signal: float  # the kernel's process
    trend: float
    shared: float  # the noise that a group's rows have in common, if there are groups
    noise: float

    @property
    def logs(self) -> Floats:
        return np.log([*self.kernel.scales, self.signal, self.trend, self.shared, self.noise])

    def with_logs(self, logs: Floats) -> "Process":
        values = np.exp(logs)
        return Process(replace(self.kernel, scales=values[:-4]), *values[-4:].tolist())


@frozen
class Block:
    points: Floats
    trend: Floats  # its covariance, rows × rows
    same_group: Mask | None
    y: Floats
    weight: Floats


def tune(start: Process, sample: TuningSample) -> tuple[Process, float]:
    """Return the process, and about how many of its settings the rows settled."""
    kernel, process = start.kernel, start
    blocks = list(map(sample.block, _choose_blocks(kernel.scale(sample.points)[: kernel.numbers], len(sample.y))))
    origin, precision = start.logs, _prior_precision(len(kernel.scales))
    logs = origin
    for steps in range(1, _MOST_STEPS + 1):
        gradient, curvature = precision @ (origin - logs), precision.copy()
        for block in blocks:
            block_gradient, information = differentiate(process, block)
            gradient += block_gradient
            curvature += information
        step = np.linalg.solve(curvature + _DAMPING * np.eye(len(logs)), gradient).clip(-_LONGEST_STEP, _LONGEST_STEP)
        logs = logs + step
        process = start.with_logs(logs)
        if steps >= _FEWEST_STEPS and abs(gradient @ step) / 2 < _LEAST_GAIN * sum(len(block.y) for block in blocks):
            break
    return process, len(logs) - float(np.linalg.solve(curvature, precision).trace())


def differentiate(process: Process, block: Block) -> tuple[Floats, Floats]:
    """Return the log likelihood's gradient in `process.logs`, and the average information, which stands for curvature.

    With a covariance C, its derivative D and a = C⁻¹y, the first is (aᵀDa − tr C⁻¹D) / 2.
    """
    kernel, rows, noise = process.kernel, len(block.y), process.noise / block.weight
    points = kernel.scale(block.points)
    covariance = kernel.matrix(points, points)
    covariance *= process.signal
    parts: list[Floats] = [process.trend * block.trend]
    if block.same_group is not None:
        parts.append(process.shared * block.same_group.astype(np.float64))
    for part in parts:
        covariance += part
    covariance += 1
    covariance.reshape(-1)[:: rows + 1] += noise
    factor = Cholesky.of(covariance, 0)
    solution, inverse = factor.solve(block.y), factor.inverse.copy()
    positive.square(inverse)
    diagonal = inverse.diagonal()

    products, traces = np.zeros((len(points) + 4, rows)), np.zeros(len(points) + 4)
    matern.scale_derivatives(points, kernel.gaps, kernel.is_smooth, inverse, solution, products, traces)
    products *= process.signal
    traces *= process.signal
    for place, matrix in enumerate(parts, start=-3):
        products[place] = dot(matrix, solution)
        traces[place] = 2 * dot(inverse.ravel(), matrix.ravel()) - diagonal @ matrix.diagonal()
    products[-1], traces[-1] = noise * solution, noise @ diagonal
    # The parts of C sum to it, so the signal's derivative is what the others leave.
    products[-4] = block.y - solution.sum() - products[-3:].sum(axis=0)
    traces[-4] = rows - (2 * inverse.sum() - diagonal.sum()) - traces[-3:].sum()
    whitened = product(products, factor.inverse.T)
    return (products @ solution - traces) / 2, gram(whitened) / 2


def _prior_precision(columns: int) -> Floats:
    """The log scales each vary by 1 about their starts, and by as much again all together."""
    precision = np.diag(np.append(np.ones(columns), _VARIANCE_SPREADS**-2))
    precision[:columns, :columns] -= 1 / (columns + 1)
    return precision


def _choose_blocks(points: Floats, rows: int) -> list[Indices]:
    blocks = _cut(points, np.arange(rows), -(-rows // _BLOCK_ROWS))
    return [blocks[place] for place in np.linspace(0, len(blocks) - 1, min(len(blocks), _MOST_BLOCKS)).astype(int)]


def _cut(points: Floats, rows: Indices, count: int) -> list[Indices]:
    """Halve the rows across their widest column, again and again."""
    if count == 1:
        return [rows]
    if len(points):
        rows = rows[np.argsort(points[points[:, rows].var(axis=1).astype(np.float32).argmax(), rows], kind="stable")]
    middle = len(rows) * (count // 2) // count
    return _cut(points, rows[:middle], count // 2) + _cut(points, rows[middle:], count - count // 2)
