"""Exported tables in a two-column paper, compiled by a real TeX."""

import re
import shutil
import subprocess

import pytest

_FAULT = re.compile(r"^(?:Overfull|!|LaTeX Warning: (?:Float too large|Label .* multiply defined)).*", re.MULTILINE)


def faults_in_a_paper(folder, sources, size="10pt"):
    """What pdfLaTeX complains of. The article class has a smaller page than conferences' styles do."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not on PATH")
    body = "".join(f"Some text.\n\n{source}\\clearpage\n" for source in sources)
    (folder / "paper.tex").write_text(
        f"\\documentclass[twocolumn,{size}]{{article}}\n\\usepackage{{booktabs,graphicx}}\n"
        f"\\begin{{document}}\n{body}\\end{{document}}\n",
        encoding="utf-8",
    )
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    return _FAULT.findall(done.stdout) or ([done.stdout[-2000:]] if done.returncode else [])
