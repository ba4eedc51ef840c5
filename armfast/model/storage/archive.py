"""The `.npz` file: a version, the entries as JSON, one pool of array items for each dtype, and a checksum."""

import json
from typing import Any, BinaryIO

import numpy as np

from armfast.forms.exported import MAGIC

FORMAT_VERSION = 1

Entry = list[Any]  # the name of a kind of object, and then what that kind needs
Pools = dict[str, np.ndarray]  # by the name of the dtype


class NewerFormat(Exception):
    """The file is sound, but this release does not know what it holds."""


def write_archive(file: BinaryIO, entries: list[Entry], pools: Pools) -> None:
    text = json.dumps(entries, separators=(",", ":"), allow_nan=False).encode()
    members: dict[str, Any] = {"entries": np.frombuffer(text, np.uint8), **pools}
    np.savez(file, armfast_format=np.int64(FORMAT_VERSION), checksum=_checksum(members), **members)


def read_archive(file: BinaryIO) -> tuple[list[Entry], Pools]:
    if file.read(len(MAGIC)) == MAGIC:
        raise ValueError("`export` wrote it, for the C evaluator.")
    with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        if archive.zip is None or archive.zip.testzip() is not None:
            raise ValueError("A member of the archive is corrupt.")
        version = int(archive["armfast_format"])
        if version > FORMAT_VERSION:
            raise NewerFormat(f"its format is {version}, and this release reads up to {FORMAT_VERSION}.")
        members = {name: archive[name] for name in archive.files if name not in ("armfast_format", "checksum")}
        if version < 1 or not np.array_equal(archive["checksum"], _checksum(members)):
            raise ValueError("Its checksum does not match.")
    return json.loads(members.pop("entries").tobytes()), members


def _checksum(members: dict[str, np.ndarray]) -> np.ndarray:
    """The zip format's own checksums would not notice a member that was edited, dropped or swapped."""
    from hashlib import sha256

    digest = sha256()
    for name, array in sorted(members.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}\n".encode())
        digest.update(array.data)
    return np.frombuffer(digest.digest(), np.uint8)
