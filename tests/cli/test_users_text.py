"""Names and labels that look like markup, followed from a table into every kind of report."""

import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from cvaudit.cli import main

ODD = '"></text></title></svg><marquee odd="1">[red][a](odd)\x1b[2J\n::odd:: ##[odd] {{7*7}} `|'


class Markup(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names, self.text = set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.names |= {tag, *(name for name, _ in attrs)}

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("more", ["--thorough", "--test=test.parquet"])
def test_odd_names_stay_text_in_every_report(table, monkeypatch, more):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    odd = {role: f"{role}{ODD}" for role in ("leak", "y", "id")}
    frame = table.assign(leak=table["y"], y=table["y"].astype(str) + ODD)
    frame = frame.assign(id=[f"{n // 2}{ODD}" for n in table.index]).rename(columns=odd)
    frame[:90].to_parquet("[red]&amp;`a`.parquet")
    frame[90:].to_parquet("test.parquet")
    Path("odd_model.py").write_text(
        "from sklearn.naive_bayes import GaussianNB\n"
        "class Named(GaussianNB):\n"
        "    def __init__(self, name=''):\n"
        "        super().__init__()\n"
        "        self.name = name\n"
        f"grid = {{'name': ['a', {ODD!r}]}}\n"
    )
    arguments = [
        *("check", "[red]&amp;`a`.parquet", more, "--cv=2", "--inner=2"),
        *("--target", odd["y"], "--groups", odd["id"], "--drop", odd["id"]),
        *("--model=odd_model.py:Named", "--grid=odd_model.py:grid"),
        *("--html=report.html", "--markdown=report.md"),
    ]

    result = CliRunner().invoke(main, arguments)

    assert result.exit_code == 1, result.output
    page = Markup(Path("report.html").read_text(encoding="utf-8"))
    summary = Markup(MarkdownIt("commonmark").render(Path("report.md").read_text(encoding="utf-8")))
    assert "svg" in page.names
    assert page.names.isdisjoint({"marquee", "odd"})
    assert summary.names.isdisjoint({"marquee", "a"})
    assert "[red]&amp;`a`.parquet" in page.text
    assert "[red]&amp;`a`.parquet" in result.stdout
    for text in (page.text, summary.text, result.stdout):
        assert 'leak"></text></title></svg><marquee' in text
        assert "\x1b" not in text
    # GitHub reads no command between these two lines.
    heeded = re.sub(r"(?s)::stop-commands::(\w+)\n.*\n::\1::\n", "", result.stdout)
    assert all(re.match("::(error|warning|notice) ", line) for line in heeded.splitlines())
