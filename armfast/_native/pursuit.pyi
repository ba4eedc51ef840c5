from armfast.support.arrays import Floats, Indices

SCREENING_BINS: int

def differentiate(
    features: Floats,
    y: Floats,
    root_weight: Floats,
    places: Floats,
    pieces: Floats,
    cubics: Floats,
    values: Floats,
    firsts: Indices,
    dense: Floats,
) -> None: ...
def add_spline_products(values: Floats, firsts: Indices, dense: Floats, gram: Floats) -> None: ...
def add_to_bins(
    projections: Floats, centres: Floats, spreads: Floats, weight: Floats, weighted: Floats, sums: Floats
) -> None: ...
