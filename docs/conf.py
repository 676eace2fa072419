"""Configure the site that ``make site`` builds from the README, the changelog and this folder."""

from docutils import nodes
from latex2mathml.converter import convert
from pygments.lexers.special import TextLexer
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

from genbounds import __version__

project, release, copyright = "genbounds", __version__, "The genbounds developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_external_toc"]
include_patterns = ["README.md", "CHANGELOG.md", "docs/**"]
external_toc_path = "docs/contents.yml"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
smartquotes = False  # It would turn the two hyphens of a flag into a dash.
default_role = "code"  # Docstrings that also serve the config reference use single backticks.
autodoc_typehints = "none"
html_theme, html_title, html_math_renderer = "furo", "genbounds", "mathml"
html_use_index = html_domain_indices = html_show_sourcelink = False
html_static_path, html_css_files = ["site.css"], ["site.css"]


def _typeset(translator: HTML5Translator, node: nodes.Element) -> None:
    is_inline = isinstance(node, nodes.math)
    formula = node.astext().replace(r"\ln", r"\,\ln\,")  # The converter leaves no space around it.
    translator.body.append(convert(formula, display="inline" if is_inline else "block"))
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    """Browsers typeset MathML themselves, so formulas need no script from the network."""
    app.add_lexer("csv", TextLexer)
    app.add_html_math_renderer("mathml", (_typeset, None), (_typeset, None))
