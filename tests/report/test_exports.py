import csv

import pytest

from avtempo.report.exports import latex, markdown, one_line, write_csv
from avtempo.report.table import Cell, Table, cells, fixed
from support.reports import Made, marks, onsets


def holding(text):
    return Table("t", "T", cells("Name", "Value"), [[Cell(text), Cell("1.0", "[0.5, 1.5]", style="best")]], figures=[1])


@pytest.mark.parametrize("text", ["=1+1", "+SUM(A1)", "-2+3", "@SUM(A1)", "\t=1", "  =1", "＝1"])
def test_a_formula_is_text_in_csv(tmp_path, text):
    write_csv(tmp_path / "t.csv", [[text, -1.5, "-0.25", "a=b", None, "\ud800"]])
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [[f"'{text}", "-1.5", "-0.25", "a=b", "", "\\ud800"]]


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("a|b\nc", r"a\|b c"),
        ("<img src=x>&amp;", "&lt;img src=x&gt;&amp;amp;"),
        ("![x](y) *a* `b` $c$", r"\!\[x\](y) \*a\* \`b\` \$c\$"),
        ("https://example.org www.example.org", r"https\://example.org www\.example.org"),
    ],
)
def test_markup_is_text_in_markdown(text, written):
    _, _, row, _, caption = markdown(holding(text), [text]).splitlines()
    assert row.startswith(f"| {written} ") and "**1.0**" in row
    assert caption == written


@pytest.mark.parametrize(
    ("text", "written"),
    [
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("50% & $1_a #2", r"50\% \& \$1\_a \#2"),
        ("^^5cinput~", r"\textasciicircum{}\textasciicircum{}5cinput\textasciitilde{}"),
        ("[1em]\n\nx", "{[}1em{]} x"),
    ],
)
def test_a_macro_is_text_in_latex(text, written):
    source = latex(holding(text), [text])
    assert f"\\midrule\n{written} & " in source and f"\\caption{{{written}}}" in source


def test_nothing_reaches_a_terminal_that_it_would_obey():
    assert one_line("a\x1b[2J\rb\u202ec") == "a [2J b c"


@pytest.mark.parametrize(
    ("value", "digits", "sign", "text"),
    [((59.1 + 20.0) / 2, 1, "", "39.6"), (-1e-12, 3, "+", "0.000"), (0.25, 1, "+", "+0.3"), (None, 1, "", "–")],
)
def test_rounding(value, digits, sign, text):
    assert fixed(value, digits, sign) == text


def test_captions_carry_the_caveats(tmp_path):
    models = {"m": {"model": "hosted_vllm/Qwen3-Omni", "api_base": "http://127.0.0.1:1/v1"}}
    systems = {"a": {"strategy": "offline", "model": "m", "input": {"video": "none", "audio": False}}}
    entries = {"b": onsets(tmp_path / "data", 4, limit=3)}
    made = Made(tmp_path, entries, {"a": marks("1100")}, systems, models=models, note="Synthetic data.").report()
    for text in (made.summary, *map(made.text, ["index.html", *(f"tables/b/main.{x}" for x in ("csv", "md", "tex"))])):
        for caveat in ("Synthetic data.", "help from Qwen models", "a subset (first3)", "fewer than 20 source videos"):
            assert caveat in text
