"""Writing a file so that a reader sees the old one or the whole new one, and never a part."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]


@contextmanager
def writing_atomically(path: PathLike) -> Iterator[BinaryIO]:
    """Open a draft beside `path`, which takes its place once it is complete and on the disk."""
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as stream:  # a pipe or a device is written to, not replaced
            yield stream
        return
    target = Path(path).resolve()  # so that a symbolic link stays one
    draft = target.with_name(f".armfast-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = os.fspath(path)
        raise
    finally:
        if draft.exists():
            draft.unlink()
