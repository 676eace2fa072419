"""Follow a page of the manual as a reader would: save its files, and run its commands."""

import os
import re
import subprocess
import sys
from pathlib import Path

from support import ROOT

DOCS = ROOT / "docs"
FILE_NAME = re.compile(r"# (\S+\.\w+)\n")


def blocks(page):
    """Return the language and the text of each fenced block."""
    return re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)


def code(page):
    return [text for language, text in blocks(page) if language != "text"]


def _words(text):
    """Numbers differ between processors, and line breaks between terminals."""
    return " ".join(re.sub(r"[-+−]?\d[\d.,]*|─+", "#", text).split())


def follow(page, folder, skipped=()):
    """Return all that was printed. A text block must be part of the output of the commands before
    it, and any other block must name its file."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    outputs = []
    for language, text in blocks(page):
        if language == "text":
            assert _words(text) in _words(outputs[-1]), outputs[-1]
        elif language != "sh":
            (folder / FILE_NAME.match(text)[1]).write_text(text)
        elif not text.startswith(skipped):
            done = subprocess.run(
                ["bash", "-e", "-c", text],
                cwd=folder,
                env=os.environ | {"PATH": path},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            assert done.returncode == 0, f"{text}\n{done.stdout[-4000:]}"
            outputs.append(done.stdout)
    return "".join(outputs)


def certificates(printed):
    return [float(value) for value in re.findall(r"≤ (-?[\d.]+) at confidence 0.965", printed)]
