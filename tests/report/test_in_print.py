"""The default config as a reader gets it: on the terminal, in a browser and through LaTeX."""

import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from playwright.sync_api import sync_playwright
from support import Project, unpacked

pytestmark = pytest.mark.page

DOCUMENT = r"""\documentclass[a4paper]{article}\usepackage{booktabs}\begin{document}
\sbox0{\input{table.tex}}\typeout{WIDTHS \the\wd0\the\textwidth}\noindent\usebox0
\end{document}"""
OVERFLOWING = """[...document.querySelectorAll('body *')]
    .filter(e => !e.parentElement.closest('.scroll, pre'))
    .filter(e => e.getBoundingClientRect().right > document.documentElement.clientWidth + 1)
    .map(e => e.outerHTML.slice(0, 80))"""
CUT_OFF = """[...document.querySelectorAll('.scroll')]
    .filter(e => e.scrollHeight > e.clientHeight + 1)
    .filter(e => !e.previousElementSibling?.textContent.includes('Scroll within'))
    .map(e => e.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("default"))
    project.genbounds("run")
    return project


def test_the_terminal_answers_the_question_in_sixty_lines(default):
    assert len(default.output.splitlines()) <= 60
    text = " ".join(default.output.split())
    for words in ("do not explain why the error falls", "none can explain", "is certified to err"):
        assert words in text


@pytest.mark.parametrize("width", [1280, 390])
def test_the_page_in_a_browser(default, width):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for file in default.results.rglob("index.html"):
            page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
            page.on("request", lambda request, seen=requests: seen.append(request.url))
            page.goto(file.as_uri())
            page.evaluate("document.querySelectorAll('details').forEach(e => e.open = true)")
            assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
            assert page.evaluate(OVERFLOWING) == []
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
            assert page.evaluate(CUT_OFF) == []
            links = [
                urlparse(link) for link in page.evaluate("[...document.links].map(a => a.href)")
            ]
            assert len(links) > 5
            for link in links:
                assert (link.scheme, Path(unquote(link.path)).is_file()) == ("file", True), link
                assert not link.fragment or page.locator(f"#{link.fragment}").count() == 1


def test_every_table_compiles_and_fits_a_page(default, tmp_path):
    every_analysis = unpacked(tmp_path / "released")
    every_analysis.run()
    tables = [*default.results.rglob("*.tex"), *every_analysis.results.rglob("*.tex")]
    assert {table.stem for table in tables} >= {"bounds", "certificates", "scorecard", "published"}
    (tmp_path / "main.tex").write_text(DOCUMENT)
    for table in tables:
        shutil.copy(table, tmp_path / "table.tex")
        command = ["pdflatex", "-halt-on-error", "-draftmode", "main.tex"]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
        assert not done.returncode, (table, done.stdout[-600:])
        used, there = re.search(r"WIDTHS ([\d.]+)pt([\d.]+)pt", done.stdout).groups()
        assert float(used) <= float(there), table
