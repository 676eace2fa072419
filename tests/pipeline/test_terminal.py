"""What `genbounds run` prints, and what its flags change."""

import os
import signal
import sys
from pathlib import Path

import matplotlib.image
import pandas as pd
import pytest
from support import Project, kill_group, tiny, wait_until

import genbounds
from genbounds.core.errors import GenboundsError
from genbounds.pipeline.analyses.registry import FIGURES
from genbounds.pipeline.config.changes import Changes
from genbounds.pipeline.config.load import load

DEFAULTS = {"data": {"name": "hyperspheres", "dim": 4}, "model": "mlp", "sizes": [32]}
STUDIES = {"zebra": DEFAULTS | {"analyses": {"margin_bounds": {}}}, "ant": tiny(analyses={})}


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("terminal"))
    (project.folder / "red.mplstyle").write_text("savefig.facecolor: red")
    project.configure(studies=STUDIES, figures={"style": "red.mplstyle"})
    project.printed = project.genbounds("run", "config.yaml")
    return project


def test_a_run_prints_its_findings_in_the_configs_order(ran):
    lines, page = ran.printed.splitlines(), (ran.results / "index.html").read_text()
    assert lines[0] == "Read config.yaml: zebra, ant."
    assert len(lines) < 25
    assert "cache/" not in ran.printed
    assert lines.index("zebra") < lines.index("ant")
    assert page.index("<h2>zebra") < page.index("<h2>ant")
    error = ran.table("runs", "ant")["test_error"][0]
    assert f"  Trained on 32 examples, the network has the test error {error:.3f}." in lines
    assert lines[-1] == f"Results: {ran.results / 'index.html'}"


def test_one_run_gives_no_verdict_and_no_figure_of_one_point(ran):
    page = (ran.results / "zebra" / "index.html").read_text()
    assert "too few runs to judge" in page
    assert "figures/test_error.pdf" not in page
    assert not (ran.results / "zebra" / "figures" / "bounds.png").exists()  # there is no target
    assert "arXiv:1706.08498" in page


def test_the_style_file_is_used(ran):
    corner = matplotlib.image.imread(ran.results / "ant" / "figures" / "test_error.png")[0, 0]
    assert corner.tolist() == [1, 0, 0, 1]


def test_a_figure_from_its_table(ran):
    assert dir(genbounds.figures) == sorted(FIGURES)
    table = ran.table("bounds", "zebra").query("bound == 'neyshabur19'")
    larger = [table.assign(m=m, value=m**0.5) for m in (10, 100, 1000)]
    (axes,) = genbounds.figures.bounds_median(pd.concat(larger)).axes
    assert axes.get_legend_handles_labels()[1] == ["slope +0.50"]
    from_file = genbounds.figures.bounds_median(ran.results / "zebra" / "tables" / "bounds.csv")
    assert len(from_file.axes) == 4


def test_a_failure_ends_with_its_cause_and_its_log(ran, tmp_path):
    copy = ran.copy_to(tmp_path)
    (tmp_path / "b.py").write_text("def bound(weights, initial, margins):\n    return 1 / 0\n")
    flags = ("--study", "ant", "--set", "analyses.margin_bounds.bounds=[b.py:bound]")
    *_, failed, cause, log = copy.genbounds("run", "config.yaml", *flags, ok=False).splitlines()
    assert failed == "Failed: own_measure, ant (m=32, seed=0)"
    assert cause.endswith("b.py, line 2: ZeroDivisionError: division by zero")
    assert (tmp_path / log.removeprefix("  Log: ")).is_file()
    assert "zebra" not in copy.output


def test_a_finished_run_answers_again_unless_snakemake_refuses_the_command(ran):
    again = ran.genbounds("run", "config.yaml").splitlines()
    assert again[1].startswith("Nothing to be done")
    first = ran.printed.splitlines()
    assert again[again.index("zebra") :] == first[first.index("zebra") :]
    refused = ran.genbounds("run", "config.yaml", "absent", ok=False)
    assert "No rule to produce absent" in refused
    assert "Results:" not in refused


def test_plain_output_names_the_run(project):
    project.configure(studies={"s": tiny()})
    printed = project.genbounds("run", "config.yaml", "--verbose", "--until", "sample")
    assert "localrule sample:" in printed
    assert "sample: s (m=32, seed=0)" in printed


def test_ctrl_c_says_that_the_run_will_resume(project):
    project.configure(studies={"s": tiny(train__stop={"epochs": 10**7}, train__max_epochs=10**7)})
    process = project.start_command(
        [Path(sys.executable).with_name("genbounds"), "run", "config.yaml"]
    )
    try:
        wait_until(lambda: list(project.results.glob("logs/train/*.log")))
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60)
    finally:
        kill_group(process)
    printed = (project.folder / "run.log").read_text()
    assert "will resume" in printed.splitlines()[-1]
    assert "Traceback" not in printed


def test_set_replaces_a_sweep_and_the_cases_and_keeps_names_as_typed():
    study = tiny(sweep={"train.lr": [1, 2]}, cases={"a": {"train": {"batch_size": 3}}, "b": {}})
    changes = Changes([], ["train.lr=1e-2", "sizes=[064]", "results_dir=007"])
    loaded = load({"studies": {"s": study}}, changes=changes)
    settings = [(k.settings.train.lr, k.settings.sizes) for k in loaded.studies["s"]]
    assert (settings, str(loaded.results_dir)) == ([(0.01, [64])] * 2, "007")
    for wrong, words in ((Changes(["z"], []), "no study 'z'"), (Changes([], ["lr"]), "KEY=VALUE")):
        with pytest.raises(GenboundsError, match=words):
            load({"studies": {"s": study}}, changes=wrong)
