"""The manual's snippets and the quickstart run, and its links lead somewhere."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
pages = pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda page: page.name)


@pages
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("armfast.model.parameters.ESTIMATOR_TYPES", {})
    names = {"__name__": __name__}
    for snippet in re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE):
        exec(compile(snippet, page.name, "exec"), names)


@pages
def test_links_lead_to_files(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_the_quickstarts_mixture_beats_least_squares(capsys):
    runpy.run_path(str(ROOT / "examples" / "quickstart.py"))
    errors = dict(re.findall(r"^(Linear\(\)|the mixture) +[\d.]+ +([\d.]+)$", capsys.readouterr().out, re.MULTILINE))
    assert float(errors["the mixture"]) < float(errors["Linear()"]) / 3
