import numpy as np
from numpy.typing import NDArray

from armfast.support.arrays import Floats

SCREENING_BINS: int

def linearise(
    features: Floats,
    y: Floats,
    root_weight: Floats,
    places: Floats,
    pieces: Floats,
    coefficients: Floats,
    values: Floats,
    firsts: NDArray[np.intp],
    dense: Floats,
    gram: Floats,
) -> None: ...
def add_to_bins(projections: Floats, residuals: Floats, weight: Floats, sums: Floats) -> None: ...
