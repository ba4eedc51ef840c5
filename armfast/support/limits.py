"""The sizes past which armfast refuses a request, before it allocates anything."""

ROWS = 100_000_000
COLUMNS = 20_000
LEVELS = 1_000
TERMS = 5_000
CANDIDATES = 20_000
SPLITS = 100_000
# Squares and products of numbers in this range neither overflow nor vanish.
LARGEST_VALUE = 1e100
SMALLEST_SPREAD = 1e-100


def refuse_above(count: int, limit: int, what: str, way_out: str) -> None:
    if count > limit:
        shown = f"{count:,}" if count < 10**15 else f"over 10^{len(str(count)) - 1}"
        raise ValueError(f"Too many {what}: {shown}, and the limit is {limit:,}. {way_out}")
