"""Run the same work on this checkout and on an earlier commit, which comes from git."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import yaml

ROOT, RELEASE = Path(__file__).parents[1], "0465664"


def checkout(commit, scratch):
    subprocess.run(["git", "-C", ROOT, "archive", "-o", scratch / "r.tar", commit], check=True)
    shutil.unpack_archive(scratch / "r.tar", scratch / "release")
    return scratch / "release"


def python(code_folder, program, *arguments, folder=None):
    """Run a program with that checkout's library, and return what it prints."""
    environment = os.environ | {"PYTHONPATH": str(code_folder / "src")}
    command = [sys.executable, "-c", program, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-3000:])
    return done.stdout


def run_studies(code_folder, studies, folder):
    """Run the workflow in a folder, and return the seconds that it took."""
    folder.mkdir(exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump({"studies": studies}, sort_keys=False))
    started, program = time.monotonic(), "from genbounds.cli import main; main()"
    python(code_folder, program, "run", "config.yaml", folder=folder)
    return time.monotonic() - started
