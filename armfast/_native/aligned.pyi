from armfast.support.arrays import Floats

DOUBLES_PER_LINE: int

def empty(rows: int, columns: int) -> Floats: ...

class Scratch:
    def empty(self, rows: int, columns: int) -> Floats: ...
