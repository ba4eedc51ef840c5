"""Saved models: `flattening` turns one into plain entries, `rebuilding` turns them back, `archive` holds them."""

from typing import Any

from armfast.model.storage.archive import NewerFormat, read_archive, write_archive
from armfast.model.storage.flattening import flatten
from armfast.model.storage.rebuilding import rebuild
from armfast.support.files import PathLike, writing_atomically


def save(model: Any, path: PathLike) -> None:
    entries, pools = flatten(model)
    with writing_atomically(path) as file:
        write_archive(file, entries, pools)


def load(path: PathLike) -> Any:
    """Return the model that `save` wrote to `path`. The file holds no pickle, so it names no code to run.

    Raises:
        ValueError: If the file is damaged, is no saved model, or was written by a newer armfast.
    """
    with open(path, "rb") as file:
        try:
            return rebuild(*read_archive(file))
        except NewerFormat as error:
            raise ValueError(f"{path} was saved by a newer armfast: {error} Upgrade armfast to open it.") from None
        except Exception as error:  # damage can surface as any error of zipfile, json, NumPy or a constructor
            raise ValueError(f"{path} is damaged, or is not a model that armfast saved: {error}") from error
