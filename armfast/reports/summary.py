"""A report that reads well in a terminal and in a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape


@dataclass(frozen=True, repr=False)
class Summary:
    """A title, a table of text whose first column holds names, and notes. Users' text is escaped in HTML."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    def __repr__(self) -> str:
        table = [[_printable(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in table]
        lines.insert(1, "-" * (sum(widths) + 2 * len(widths) - 2))
        return "\n".join([_printable(self.title), "", *lines, *[""] * bool(self.notes), *map(_printable, self.notes)])

    def _repr_html_(self) -> str:
        body = "".join(_html_row("td", row) for row in self.rows)
        notes = "".join(f"<p>{_html_text(note)}</p>" for note in self.notes)
        table = f"<table><thead>{_html_row('th', self.header)}</thead><tbody>{body}</tbody></table>"
        return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{_html_text(self.title)}</b></p>{table}{notes}</div>'


class ShownAsSummary:
    """For a result that prints as the table that its `_summary` makes."""

    def _summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        return repr(self._summary())

    def _repr_html_(self) -> str:
        return self._summary()._repr_html_()


def _printable(text: str) -> str:
    """A name may hold a line break or a terminal's escape code."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _html_text(text: str) -> str:
    return escape(_printable(text))


def _html_row(tag: str, cells: Sequence[str]) -> str:
    sides = ["left"] + ["right"] * (len(cells) - 1)
    shown = (f'<{tag} style="text-align:{s}">{_html_text(c)}</{tag}>' for s, c in zip(sides, cells, strict=True))
    return f"<tr>{''.join(shown)}</tr>"
