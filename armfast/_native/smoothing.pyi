from armfast.support.arrays import Bytes, Floats, Indices

def table_shape(rows: int) -> tuple[int, int]: ...
def fit(
    x: Floats, y: Floats, weight: Floats, order: Indices, df: float, penalty: float, table: Floats, residuals: Floats
) -> tuple[int, float, float, float]: ...
def split_residuals(
    x: Floats,
    y: Floats,
    weight: Floats,
    order: Indices,
    is_training: Bytes,
    df: float,
    penalty: float,
    table: Floats,
    out: Floats,
) -> None: ...
