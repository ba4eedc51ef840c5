"""The MaternRidge estimator: its settings and its attributes."""

from numbers import Real
from typing import cast

from armfast.candidates.additive.layout import Layout
from armfast.candidates.matern.landmarks import landmark_count
from armfast.candidates.matern.learner import MaternFit, MaternLearner
from armfast.candidates.matern.warps import ease_ends
from armfast.candidates.shrinkage.main_effects import MainEffects
from armfast.inputs.data import Predictors
from armfast.model.base import Estimator
from armfast.model.parameters import settings
from armfast.support.arrays import Floats


@settings
class MaternRidge(Estimator):
    """Kernel ridge regression on a bounded number of landmarks, with one length scale for each column.

    Numbers enter by the mean of their position and their rank, and categories by whether two levels differ. The lengths
    and the penalty are chosen by the marginal likelihood, and the penalty is raised if that helps to predict whole
    groups. Of more than 50 columns, the kernel takes those with the largest main effects.

    Args:
        smoothness: 1.5 for the Matérn 3/2 kernel beside an additive trend. 0.5 for a product of Matérn 1/2 kernels,
            which follows sharp interactions, and stays level outside the data.
        columns: Positions or names of the columns to use. All by default.

    Attributes:
        length_scales_: One for every column given to `fit`, as a share of its warped range. Infinite if unused.
        n_landmarks_: The number of training rows that the kernel is centred on.
    """

    smoothness: float = 1.5

    def _prepare(self, predictors: Predictors) -> MaternLearner:
        if not isinstance(self.smoothness, Real) or self.smoothness not in (0.5, 1.5):
            raise ValueError(f"smoothness must be 0.5 or 1.5, not {self.smoothness!r}.")
        layout = Layout.read(predictors, self.columns, 1, None)
        axes, is_smooth = tuple(map(ease_ends, layout.axes)), bool(self.smoothness == 1.5)
        landmarks = landmark_count(len(predictors.x), is_smooth)
        return MaternLearner(MainEffects.of(layout, predictors.x), axes, is_smooth, landmarks)

    @property
    def length_scales_(self) -> Floats:
        return cast(MaternFit, self._fitted.fit).lengths.copy()

    @property
    def n_landmarks_(self) -> int:
        return cast(MaternFit, self._fitted.fit).landmarks
