"""Read the site that `make site` built, in a browser that has only its files."""

import shutil
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import sync_playwright
from support import ROOT

import genbounds

pytestmark = pytest.mark.page
SITE = ROOT / "site"


@pytest.fixture(scope="module")
def pages():
    return {file: BeautifulSoup(file.read_bytes(), "html.parser") for file in SITE.rglob("*.html")}


def test_no_link_is_dead_and_nothing_is_loaded_from_the_network(pages):
    assert SITE / "index.html" in pages
    for file, page in pages.items():
        for tag in page.select("[href], [src]"):
            link = urlparse(tag.get("href") or tag.get("src") or "")
            if link.scheme:
                assert tag.name == "a", (file, tag)
            else:
                target = (file.parent / unquote(link.path)).resolve() if link.path else file
                assert Path(target).is_file(), (file, tag)
                assert not link.fragment or pages[target].find(id=unquote(link.fragment)), tag


def test_formulas_are_typeset_and_every_call_is_described(pages):
    formulas = [formula.text for page in pages.values() for formula in page.select("math")]
    assert len(formulas) > 100
    assert [text for text in formulas if "\\" in text] == []
    described = {tag["id"] for tag in pages[SITE / "docs/reference/api.html"].select("dt[id]")}
    missing = {name for name in genbounds.__all__ if f"genbounds.{name}" not in described}
    assert missing == {
        "figures",
        "optim",
        "risks",
    }  # These are modules, with sections of their own.


def test_the_search_works_and_the_pages_fit_a_phone(pages):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.goto((SITE / "search.html").as_uri() + "?q=Lightning")
        page.wait_for_selector("#search-results a[href*='recipes/checkpoints']")
        for file in SITE.glob("docs/**/*.html"):
            page.goto(file.as_uri())
            assert page.evaluate("document.documentElement.scrollWidth") <= 390, file
