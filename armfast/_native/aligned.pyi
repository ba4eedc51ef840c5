from armfast.support.arrays import Floats

DOUBLES_PER_LINE: int

def empty(rows: int, columns: int) -> Floats: ...
