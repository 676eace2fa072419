"""A scratch project, in which the real workflow runs."""

import copy
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import forked_snakemake
import pandas as pd
import yaml

from genbounds.pipeline.analyses.registry import TABLES
from genbounds.pipeline.build import build_plan
from genbounds.pipeline.config.load import load
from genbounds.report.tables import Tables
from genbounds.store.hdf5 import Stored

ROOT = Path(__file__).parents[1]
RELEASES = {folder.name: folder for folder in sorted((ROOT / "tests" / "release").glob("*/"))}
TINY = {
    "data": {"name": "hyperspheres", "dim": 6, "radii": [1.0, 2.0], "test_size": 128},
    "model": {"name": "mlp", "hidden": [24]},
    "train": {"lr": 0.1, "batch_size": 2, "stop": {"margin": 1}},
    "sizes": [32],
    "analyses": {"margin_bounds": {}},
}
RECORD_DIGESTS = """
import json
from genbounds.pipeline import logic
table = logic.accepted_stages()
for stage, entry in table.items():
    entry["digest"] = logic.digest(logic.file_digests(stage))
logic.REVISIONS.write_text(json.dumps(table))
"""


def tiny(**changes):
    """The tiny study, in which train__lr=1 sets train.lr."""
    study = copy.deepcopy(TINY)
    for dotted, value in changes.items():
        *parents, last = dotted.split("__")
        place = study
        for key in parents:
            place = place[key]
        place[last] = value
    return study


def plan_of(study, **options):
    return build_plan(load({"studies": {"s": study}, **options}))


def tables_in(folder, names, sweep=()):
    """CSV files that a test wrote, read as the analyses declare them."""
    return Tables(folder, [TABLES[name] for name in names], sweep)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return outcome


def kill_group(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Project:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.results = self.folder / "results"
        self.output = ""

    def own_rules(self):
        """Run a copy of the Snakefile and its rules, which a test may then edit."""
        self.own_code(["workflow", "profiles"])

    def own_code(self, folders=("src", "workflow", "profiles", "scripts", "config")):
        """Run from a copy of the checkout, which a test may then edit."""
        code = self.folder / "code"
        for name in folders:
            shutil.copytree(ROOT / name, code / name)
        for name in ("Snakefile", "environment.yml"):
            shutil.copy(ROOT / name, code)

    def edit_code(self, file, old, new):
        path = self.folder / "code" / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def accept_code(self):
        """Record the copy's digests, as `make accept` does once it has compared the results."""
        assert (self.folder / "code" / "src").is_dir(), "call own_code first"
        self.call([sys.executable, "-c", RECORD_DIGESTS])

    @property
    def environment(self):
        source = self.folder / "code" / "src"
        return os.environ | ({"PYTHONPATH": str(source)} if source.exists() else {})

    def configure(self, file="config.yaml", **config):
        (self.folder / file).write_text(yaml.safe_dump(config, sort_keys=False))

    def command(self, *flags, config="config.yaml", cores=2):
        root = self.folder / "code" if (self.folder / "code").exists() else ROOT
        start = [*forked_snakemake.SNAKEMAKE, "-s", str(root / "Snakefile")]
        return [*start, "--configfile", config, *(["--cores", str(cores)] if cores else []), *flags]

    def call(self, command, ok=True, fresh=False):
        """A test of the start itself asks for a ``fresh`` interpreter."""
        place = {"cwd": self.folder, "env": self.environment}
        if not fresh and forked_snakemake.suits(command, self.environment):
            done = forked_snakemake.run(command, **place)
        else:
            done = subprocess.run(command, **place, capture_output=True, text=True)
        self.output = done.stdout + done.stderr
        assert (done.returncode == 0) == ok, self.output[-4000:]
        return self.output

    def start(self, log="run.log", **options):
        return self.start_command(self.command(**options), log)

    def start_command(self, command, log="run.log"):
        with (self.folder / log).open("w") as file:
            return subprocess.Popen(
                command,
                cwd=self.folder,
                env=self.environment,
                stdout=file,
                stderr=file,
                start_new_session=True,
                # A shell ignores Ctrl-C for the commands that it runs in the background.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    def run(self, *flags, ok=True, **options):
        """The number of jobs of each stage that Snakemake started."""
        self.call(self.command(*flags, **options), ok)
        rules = re.findall(r"^(?:local)?rule (\w+):", self.output, re.MULTILINE)
        return dict(Counter(re.sub(r"^(tables|figures)_.*", r"\1", r) for r in rules if r != "all"))

    def run_study(self, study, **options):
        self.configure(studies={"s": study}, **options)
        return self.run()

    def genbounds(self, *arguments, ok=True, fresh=False):
        return self.call([forked_snakemake.GENBOUNDS, *arguments], ok, fresh)

    def table(self, name, study="s"):
        return pd.read_csv(self.results / study / "tables" / f"{name}.csv")

    def stored(self, path):
        return Stored(self.results / path)

    def input_of(self, path, name):
        return self.stored(self.stored(path).inputs()[name])

    def copy_to(self, folder):
        """With new time stamps, as cp -r gives them."""
        shutil.copytree(self.folder, folder, copy_function=shutil.copy, dirs_exist_ok=True)
        return Project(folder)


def unpacked(folder, release="6de2454"):
    """The results folder that a release made, beside the files that its config names."""
    shutil.copytree(RELEASES[release], folder, dirs_exist_ok=True)
    shutil.unpack_archive(RELEASES[release] / "results.tar.gz", folder, filter="data")
    return Project(folder)
