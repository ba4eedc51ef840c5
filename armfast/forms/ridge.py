"""Ridge functions: a curve, or the logistic function, of one projection of the point."""

from armfast.forms.axis import Axis
from armfast.forms.curve import Curve
from armfast.forms.function import Form
from armfast.forms.words import Words
from armfast.support.arrays import Floats, Indices
from armfast.support.records import record


@record
class Ridge(Form):
    """The projection is offset + slopes · (x[columns] − centres), plus the effect of each category's level."""

    KIND = 1

    offset: float
    columns: Indices
    centres: Floats
    slopes: Floats
    shape: Curve | None  # None for the logistic function
    categories: tuple[Axis, ...] = ()
    level_effects: tuple[Floats, ...] = ()  # of each category, one for each level

    @property
    def cost(self) -> int:
        return 40 + len(self.columns) + len(self.categories)

    def write(self, words: Words) -> None:
        words.real(self.offset)
        words.integer(len(self.columns))
        words.integers(self.columns)
        words.reals(self.centres)
        words.reals(self.slopes)
        words.integer(len(self.categories))
        for axis, effects in zip(self.categories, self.level_effects, strict=True):
            assert axis.shares is not None
            axis.write(words)
            words.reals([*effects, effects @ axis.shares])
        words.integer(self.shape is None)
        if self.shape is not None:
            self.shape.write(words)
