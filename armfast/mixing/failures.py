"""What is said of a candidate that fails."""

from collections.abc import Sequence

from armfast.support.errors import warn

NOT_FINITE = "it predicted a value that is not finite"


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def on_all_rows(reason: str) -> str:
    """Return the rest of a sentence about a candidate whose final fit failed."""
    return f"failed on all rows, and gets no weight ({reason})."


def report_failures(names: Sequence[str], failures: Sequence[str | None], has_survivor: bool) -> None:
    """Give one warning for each candidate that failed, or an error if none is left."""
    failed = [f"{name} {failure}" for name, failure in zip(names, failures, strict=True) if failure]
    if not has_survivor:
        unscored = 'None had residuals left to set its scale by. Give more rows, or use variance="holdout".'
        raise ValueError(f"All candidates failed. {' '.join(failed[:10]) or unscored}")
    for each in failed:
        warn(f"The candidate {each}")
