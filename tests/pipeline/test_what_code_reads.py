"""A result follows whatever a user's code reads, and survives whatever else it does."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from support import Project, tiny

from genbounds.core.errors import GenboundsError
from genbounds.pipeline.config.changes import Changes
from genbounds.pipeline.config.load import load

HEAD = "import os, sqlite3, sys\nfrom pathlib import Path\n"
NET = """
import numpy as np
import torch
from torch import nn
{top}
def net(inputs, outputs):
    layer = nn.Linear(inputs, outputs)
    {body}
    return layer
"""
STUDY = tiny(train__stop={"epochs": 1}, analyses={"margin_bounds": {"bounds": ["b.py:bound"]}})


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("trained"))
    project.run_study(STUDY | {"analyses": {}})
    return project


@pytest.fixture
def copy(trained, tmp_path):
    project = trained.copy_to(tmp_path)
    project.configure(studies={"s": STUDY})
    return project


def write(project, **files):
    for name, text in files.items():
        (path := project.folder / name.replace("__", "/").replace("_", ".")).parent.mkdir(
            exist_ok=True
        )
        path.write_text(str(text))


def bound(project, expression, top=""):
    write(project, b_py=f"{HEAD}{top}\ndef bound(margins):\n    return float({expression})\n")


def value(project):
    assert "train" not in project.run()
    return project.table("bounds")["value"].item()


def declare_as_told(project):
    project.run(ok=False)
    remedy = project.output[project.output.index("DEPENDS_ON") :].partition("\n")[0]
    (project.folder / "b.py").write_text(f"{(project.folder / 'b.py').read_text()}\n{remedy}\n")


@pytest.mark.workflow
@pytest.mark.parametrize(
    ("top", "expression"),
    [
        ("DEPENDS_ON = ['latest.txt']", "open('latest.txt').read()"),
        ("SCALE = Path('latest.txt').resolve().read_text()", "SCALE"),
    ],
)
def test_a_link_is_followed_anew(copy, top, expression):
    write(copy, one_txt=1, two_txt=2)
    bound(copy, expression, top)
    for target, expected in (("one.txt", 1), ("two.txt", 2)):
        (copy.folder / "latest.txt").unlink(missing_ok=True)
        (copy.folder / "latest.txt").symlink_to(target)
        assert value(copy) == expected


@pytest.mark.workflow
@pytest.mark.parametrize("name", ["'scale.txt'", "'sca' + 'le.t' + 'xt'"])
def test_a_file_that_is_made_later_is_read(copy, name):
    bound(copy, f"open({name}).read() if os.path.exists({name}) else 1")
    if "+" in name:
        declare_as_told(copy)
    assert value(copy) == 1
    write(copy, scale_txt=5)
    assert value(copy) == 5


@pytest.mark.workflow
def test_a_folder_that_is_listed_late_must_be_declared(copy):
    write(copy, parts__a_txt=1)
    bound(copy, "len(os.listdir('parts'))")
    declare_as_told(copy)
    assert value(copy) == 1
    write(copy, parts__b_txt=1)
    assert value(copy) == 2


@pytest.mark.workflow
def test_files_of_one_name_may_swap_their_contents(copy):
    top = "M, S = (float(open(f'{k}/values.txt').read()) for k in ('mean', 'std'))"
    bound(copy, "M / S", top)
    for mean, std in ((1, 4), (4, 1)):
        write(copy, mean__values_txt=mean, std__values_txt=std)
        assert value(copy) == mean / std


@pytest.mark.workflow
def test_a_database_is_refused_until_it_is_declared(copy):
    bound(copy, "sqlite3.connect('s.db').execute('pragma user_version').fetchone()[0]")
    for version in (3, 4):
        with closing(sqlite3.connect(copy.folder / "s.db")) as database:
            database.execute(f"pragma user_version = {version}")
        if version == 3:
            declare_as_told(copy)
        assert value(copy) == version


@pytest.mark.workflow
@pytest.mark.parametrize(
    ("top", "expression"),
    [
        ("S = os.environ.get('SC' + 'ALE', 1)", "S"),
        ("COPY = {**os.environ}", "os.getenv('SCALE', 1)"),
        ("", "os.getenv('SC' + 'ALE', 1)"),
    ],
)
def test_an_environment_variable_is_followed(copy, monkeypatch, top, expression):
    bound(copy, expression, top)
    if "+" in expression:
        declare_as_told(copy)
    assert value(copy) == 1
    monkeypatch.setenv("SCALE", "7")
    assert value(copy) == 7
    monkeypatch.setenv("UNRELATED", "1")
    assert not copy.run()


@pytest.mark.workflow
@pytest.mark.parametrize(
    ("top", "expression", "words"),
    [
        ("os.chdir('..')", "1", "calls os.chdir"),
        ("", "os.chdir('..') or 1", "calls os.chdir"),
        ("sys.exit()", "1", "line 3: it calls sys.exit"),
        ("", "sys.exit(0)", "line 5: it calls sys.exit"),
    ],
)
def test_leaving_the_folder_or_the_process_is_named(copy, top, expression, words):
    bound(copy, expression, top)
    copy.run(ok=False)
    assert words in copy.output
    assert not (copy.folder.parent / "results").exists()


@pytest.mark.workflow
def test_the_seed_alone_decides_initial_weights(project):
    draw = "layer.weight.data = torch.tensor({}.normal(size=(outputs, inputs))).float()"
    models = {
        "seeded": ("torch.manual_seed(0)", ""),
        "legacy": ("np.random.seed(0)", draw.format("np.random")),
        "fresh": ("", draw.format("np.random.default_rng()")),
    }
    for name, (top, body) in models.items():
        (project.folder / f"{name}.py").write_text(NET.format(top=top, body=body))
    cases = {name: {"model": {"name": f"{name}.py:net"}} for name in models}
    project.run_study(STUDY | {"analyses": {}, "seeds": [0, 1], "cases": cases})
    files = sorted(project.results.glob("cache/initialise/*.h5"))

    def weights():
        return [project.stored(path).array("initial/weight") for path in files]

    before = weights()
    assert len({array.tobytes() for array in before}) == 6
    for path in files:
        path.unlink()
    project.run()
    np.testing.assert_array_equal(weights(), before)


@pytest.mark.workflow
def test_clean_keeps_what_its_config_plans_after_a_run_with_set(copy):
    bound(copy, "1")
    value(copy)
    copy.genbounds("run", "config.yaml", "--set", "sizes=[10]")
    copy.genbounds("clean", "config.yaml", "--delete")
    assert set(copy.run()) == {"tables", "figures", "report"}


@pytest.mark.workflow
def test_a_file_that_is_named_like_a_library_is_not_run(copy):
    bound(copy, "1")
    write(copy, random_py="open('ran', 'w')\nraise SystemExit('not the library')")
    copy.genbounds("run", "config.yaml", fresh=True)
    assert not (copy.folder / "ran").exists()


@pytest.mark.parametrize(
    "case", [{"data.label_noise": 0.3}, {"data": {"name": "hyperspheres", "label_noise": 0.3}}]
)
def test_set_is_refused_where_a_case_sets_the_same_key(case):
    config = {"studies": {"s": tiny(cases={"clean": {}, "noisy": case})}}
    with pytest.raises(GenboundsError, match="the case noisy of the study s sets it too"):
        load(config, changes=Changes([], ["data.label_noise=0.1"]))
