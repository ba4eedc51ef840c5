"""The protocol between mixers and candidates.

An estimator is *prepared* once, from the x of all rows, into a `Learner`. The learner is then fitted on any subset of
the rows. Learners that can share work across splits, or with their siblings, name a `Family` that does it.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

from armfast.forms.function import Function
from armfast.inputs.batch import Batch
from armfast.inputs.data import Data
from armfast.support.arrays import Floats, Indices
from armfast.support.records import frozen, record

CELLS_PER_BATCH = 4_000_000  # of a rows × splits matrix


@record
class Fit:
    """What an estimator keeps after `fit`. Subclasses add what their attributes and reports show."""

    function: Function
    complexity: float | None  # the rank or degrees of freedom, if it has one

    def predict(self, data: Data) -> Floats:
        return self.function.values(data.x)


@frozen
class Trained:
    """A fit, and residuals at its training rows on request. They are y − ŷ, in y's units and not weighted.

    A mixture holds `left_out_residuals` until its intervals are first asked for, so it must not hold large matrices.
    """

    fit: Fit
    own_residuals: Callable[[], Floats] | None = None  # set the law's scale; infinite where the fit leaves none
    left_out_residuals: Callable[[], Floats] | None = None  # as if the row, or its group, had been left out


class SquareSums(NamedTuple):
    """What the normal law needs of a batch, a row for each learner. Sums are weighted, and NaN on an unsolved split."""

    own: Floats  # of the own calibration residuals, for each split
    test: Floats  # of the held-out residuals, for each split
    watched: Floats  # the residuals at the cells asked for


class Family:
    """Learners of one kind, with all the rows. This base shares nothing, so each split gets the plain loop.

    A family may be pickled, and may serve several threads at once. Its answers equal the plain loop's to 1e-9.
    """

    def __init__(self, learners: Sequence[Any], data: Data) -> None:
        self.learners, self.data = learners, data

    @classmethod
    def gather(cls, learners: Sequence[Any], data: Data) -> list["Family"]:
        """Divide all the learners that name this class into families."""
        return [cls([learner], data) for learner in learners]

    @property
    def batch_size(self) -> int:
        """How many splits one task should take."""
        return max(1, min(32, 50_000 // len(self.data)))

    @property
    def summing_batch_size(self) -> int:
        """The same, when `square_sums` will be tried."""
        return self.batch_size

    def residuals(self, batch: Batch) -> Iterator[Floats]:
        """Yield a new C-ordered rows × splits matrix for each learner in turn, or nothing.

        It holds the own calibration residuals at a split's training rows, and y − ŷ at its test rows. A split with
        NaN at a test row gets the plain loop instead.
        """
        return iter(())

    def square_sums(self, batch: Batch, rows: Indices, splits: Indices) -> SquareSums | None:
        """A shortcut past `residuals`, or None. `rows` and `splits` are the cells to watch, sorted by split."""
        return None

    def refit(self, learner: Any) -> Trained:
        """Fit one of the learners on all rows. One thread calls this for each in turn."""
        return learner.fit(self.data)


class SharingFamily(Family):
    """A base for families whose `residuals` is cheapest with all siblings and many splits at once."""

    @classmethod
    def gather(cls, learners: Sequence[Any], data: Data) -> list[Family]:
        return [cls(learners, data)]

    @property
    def batch_size(self) -> int:
        return max(2, min(256, CELLS_PER_BATCH // len(self.data)))


class Learner:
    """A prepared candidate. It is picklable, and `fit` does not change it."""

    family: ClassVar[type[Family]] = Family
    has_own_residuals: bool = True
    has_complexity: bool = False  # whether its fits have one, for AIC and BIC
    law: str = "normal"  # the error law that its loss implies

    def fit(self, data: Data) -> Trained:
        """Fit on these rows alone: whatever looks at y, tuning included, happens here."""
        raise NotImplementedError

    def stream(self, data: Data) -> "Stream | None":
        """Return a stream that has no rows yet but suits rows like these, or None if each new row needs a new fit."""
        return None


class Stream:
    """An optional part of the protocol: a record of all that a learner needs of the rows so far.

    It takes further rows without fitting again, and its fits equal `Learner.fit` on the rows before them.
    """

    rows: int

    @property
    def size(self) -> int:
        """How many numbers an update holds for each row."""
        raise NotImplementedError

    def update(self, data: Data, stops: Indices) -> "Updates":
        """Take these rows, and make one fit just before each of the rising `stops`. The last may be `len(data)`."""
        raise NotImplementedError


@frozen
class Updates:
    """A run of fits, each of which predicts the rows from its stop up to the next."""

    after: Stream
    residuals: Floats  # √w (y − ŷ), from the first stop on
    own_variances: Floats  # each fit's mean weighted square of its own calibration residuals

    def average(self, weights: Floats) -> Function:
        """Return the mean of the fits, under weights that sum to 1."""
        raise NotImplementedError

    def last_fit(self) -> Fit:
        raise NotImplementedError
