"""Join C files into one. usage: join.py OUTPUT PART..."""

import sys
from pathlib import Path

output, *parts = map(Path, sys.argv[1:])
output.write_bytes(b"\n".join(part.read_bytes() for part in parts))
