import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from support import ROOT, tiny
from typer.testing import CliRunner

from genbounds import __version__, cli
from genbounds.cli import split_config
from genbounds.pipeline.config.load import load_file


@pytest.mark.parametrize(
    ("given", "config", "flags"),
    [
        ("c.yaml -n", "c.yaml", "-n"),
        ("-n c.yaml --forcerun train", "c.yaml", "-n --forcerun train"),
        ("--configfile c.yaml -n", "c.yaml", "-n"),
        ("--slurm-partition-config p.yaml", None, "--slurm-partition-config p.yaml"),
    ],
)
def test_the_config_is_told_from_snakemakes_flags(given, config, flags):
    assert split_config(given.split()) == (config and Path(config), flags.split())


def test_the_version_is_that_of_the_installed_package(project):
    assert project.genbounds("--version") == f"genbounds {__version__}\n"
    assert metadata.version("genbounds") == __version__


def test_init_writes_a_config_and_overwrites_none(project):
    project.genbounds("init")
    assert list(load_file(project.folder / "genbounds.yaml").studies) == ["my-study"]
    assert "left as it is" in project.genbounds("init", ok=False)
    assert "train " in project.genbounds("run", "genbounds.yaml", "--dry-run")
    assert "genbounds status genbounds.yaml" in project.genbounds("status")
    assert "genbounds init" in project.genbounds("run", "absent.yaml", ok=False)


@pytest.mark.workflow
def test_clean_deletes_only_unused_files_and_only_when_told(project):
    project.run_study(tiny())
    old = project.results / project.table("runs")["checkpoint"][0]
    project.run_study(tiny(train__lr=0.2))
    notes = project.results / "cache/train/notes.txt"
    notes.write_text("mine")
    assert old.name in project.genbounds("clean", "config.yaml")
    assert old.exists()
    project.genbounds("clean", "config.yaml", "--delete")
    assert not old.exists()
    assert notes.exists()
    lines = [line.split() for line in project.genbounds("status", "config.yaml").splitlines()]
    assert {tuple(line[1:]) for line in lines[2:-2]} == {("1", "0", "0", "0")}
    assert project.run() == {}


def tables_appear(project, command, **changes):
    project.configure(studies={"s": tiny(**changes)})
    project.call([*command, "run", "config.yaml", "--cores", "2"])
    return len(project.table("bounds")) == 6


def test_the_wheel_carries_the_workflow(project, tmp_path_factory, monkeypatch):
    site = tmp_path_factory.mktemp("site")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", str(site)]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    shutil.unpack_archive(next(site.glob("*.whl")), site, "zip")
    monkeypatch.setenv("PYTHONPATH", str(site))
    command = [sys.executable, "-c", "from genbounds.cli import main; main()"]
    # With weight decay torch trains, so that numba need not compile its kernels for a new place.
    assert tables_appear(project, command, train__weight_decay=1e-6)
    # Snakemake's log names the Snakefile, which includes its rules, and a job's names its script.
    (started,) = project.folder.glob(".snakemake/log/*.log")
    assert f"Snakefile: {site / 'genbounds/_workflow/Snakefile'}" in started.read_text()
    (trained,) = project.results.glob("logs/train/*.log")
    assert str(site / "genbounds/_workflow/scripts/train.py") in trained.read_text()


@pytest.mark.slow
def test_an_install_from_git_into_a_clean_environment(project, tmp_path_factory):
    venv = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    install = [venv / "bin/pip", "install", "-q", "-c", ROOT / "constraints.txt"]
    subprocess.run([*install, f"git+{ROOT.as_uri()}"], check=True)
    assert tables_appear(project, [str(venv / "bin/genbounds")])


@pytest.mark.parametrize("flags", ["-j 1", "-j1", "--jobs=1", "-c1"])
def test_snakemakes_own_limit_is_not_overridden(flags, monkeypatch):
    started = []
    monkeypatch.setattr(cli.os, "execv", lambda program, command: started.append(command))
    monkeypatch.setattr(cli.os, "environ", {})
    for given in (flags.split(), []):
        CliRunner().invoke(cli.app, ["run", *given])
    assert ["all" in command for command in started] == [False, True]
