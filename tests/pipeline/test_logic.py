"""Which edits change a stage's digest: all that can change a result, and few others."""

import ast
import sys
from pathlib import Path

import pytest
from library_support import posterior_problem

from genbounds.core.runtime import ON_CPU
from genbounds.methods.pick_to_learn.kernel import KernelLearner
from genbounds.methods.table import METHODS
from genbounds.pipeline import logic
from genbounds.task.task import Task

SCRIPT = """
from genbounds.methods.fit import fit
from genbounds.pipeline.running import running
with running() as job:
    fit(job)
"""
FIT = '''
"""Fit it."""
from typing import TYPE_CHECKING
from genbounds.core.errors import GenboundsError
from genbounds.core.progress import Progress
from . import sibling
if TYPE_CHECKING:
    from genbounds.methods.typed import Job
PURPOSE = "label noise"

class Damaged(GenboundsError):
    def __init__(self):
        super().__init__("It is broken.")

class Settings(BaseModel):
    rate: float = 1
    def fit(self, steps: int = 3) -> None:
        from genbounds.methods.lazy import train

@singledispatch
def scale(x: list): ...

def fit(job: "Job"):
    total: float = 0
    remedy = "Try again."
    stem = "first part"
    purpose = f"{stem} of it"
    log.info(f"drew {rng.random()} at {total:{next(widths)}}")
    if total > 5:
        raise NotCovered(f"The total {total} is too large. {remedy}")
    if total > 6:
        raise failure("retry", Found(7))
    warnings = [GenboundsError("Nothing was found.")]
    return stream("prior draws", purpose)
'''
FILES = {"scripts/costly.py": SCRIPT, "scripts/cheap.py": SCRIPT} | {
    f"genbounds/{name}.py": text
    for name, text in {
        "methods/fit": FIT,
        "methods/lazy": "from genbounds.core import shared\nA = 1",
        "pipeline/running": "from genbounds.core import locks, shared\nA = 1",
        **dict.fromkeys(["methods/__init__", "methods/sibling", "methods/typed"], "A = 1"),
        **dict.fromkeys(["core/errors", "core/progress", "core/locks", "core/shared"], "A = 1"),
        **dict.fromkeys(["core/devices", "store/resume"], "A = 1"),
    }.items()
}


def forget():
    for function in (logic._read, logic._library_files, logic.file_digests):
        function.cache_clear()


@pytest.fixture
def rerun(tmp_path, monkeypatch):
    """Give the stages of a toy package whose digests an edit changes."""
    monkeypatch.setattr(logic, "PACKAGE", tmp_path / "genbounds")
    monkeypatch.setattr(logic, "workflow_root", lambda: tmp_path)
    monkeypatch.setattr(logic, "accepted_stages", lambda: {"costly": {}})

    def digests(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        forget()
        return {stage: logic.file_digests(stage) for stage in ("costly", "cheap")}

    def rerun(old, new, module="methods/fit"):
        name = f"genbounds/{module}.py"
        assert FILES[name].count(old) == 1
        before, after = digests(FILES), digests({name: FILES[name].replace(old, new)})
        return [stage for stage in before if before[stage] != after[stage]]

    yield rerun
    forget()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Fit it.", "Fit a model."),
        ("= 0\n", "= (0)  # so far\n"),
        ('job: "Job"', "job: object"),
        ("steps: int = 3) -> None", "steps=3)"),
        ("total: float", "total"),
        ("import TYPE_CHECKING", "import TYPE_CHECKING, Any"),
        ("typed import Job", "typed import Job, Plan"),
    ],
)
def test_comments_and_idle_annotations_rerun_nothing(rerun, old, new):
    assert rerun(old, new) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The total {total} is too large.", "{job} is too large, with {total:.2f}."),
        ("Try again.", "Try once more."),
        ("Nothing was found.", "There is none."),
        ("It is broken.", "It is damaged."),
        ("drew ", "has drawn "),
        ("    if total > 5", "    log.debug('checking')\n    if total > 5"),
    ],
)
def test_wording_reruns_only_cheap_stages(rerun, old, new):
    assert rerun(old, new) == ["cheap"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("> 5", ">= 5"),
        ("= 0\n", "= 0.0\n"),
        ("= 3", "= 4"),
        ("raise NotCovered", "raise ValueError"),
        ("raise NotCovered", "return NotCovered"),
        ("Damaged(GenboundsError)", "Damaged(NotCovered)"),
        ('"retry"', '"fatal"'),
        ("Found(7)", "Found(8)"),
        ("rng.random()", "total"),
        ("next(widths)", "total"),
        ("{remedy}", "{(total := 1)}"),
        ("label noise", "label flips"),
        ("prior draws", "prior samples"),
        (" of it", " of all"),
        ("first part", "last part"),
        ("rate: float", "rate: int"),
        ("x: list", "x: tuple"),
    ],
)
def test_whatever_can_change_a_result_reruns_every_stage(rerun, old, new):
    assert rerun(old, new) == ["costly", "cheap"]


@pytest.mark.parametrize(
    ("modules", "stages"),
    [
        ("methods/lazy methods/sibling methods/__init__ core/shared", ["costly", "cheap"]),
        ("core/devices store/resume", ["costly", "cheap"]),
        ("pipeline/running core/locks core/errors core/progress", ["cheap"]),
        ("methods/typed", []),
    ],
)
def test_which_modules_count(rerun, modules, stages):
    for module in modules.split():
        assert rerun("A = 1", "A = 2", module) == stages, module


@pytest.mark.parametrize("module", logic.COMPUTE_NOTHING)
def test_the_modules_that_are_left_out_handle_no_arrays(module):
    (*_, path) = logic.source_files(logic.PACKAGE, module)
    assert path.stem == module.rpartition(".")[2]
    libraries = {name.split(".")[0] for name in logic.imported_names(ast.parse(path.read_text()))}
    assert not libraries & {"numpy", "torch", "scipy", "numba", "pandas"}


@pytest.mark.parametrize("module", logic.AROUND_EVERY_STAGE)
def test_training_counts_the_modules_around_it(module):
    assert f"{module.replace('.', '/')}.py" in logic.file_digests("train")


@pytest.mark.parametrize(
    ("key", "stage", "settings", "auxiliary"),
    [
        ("pac_bayes", "posterior", {"epochs": 1, "mc_draws": 9}, None),
        ("code_length", "code_length", {"epochs": 1, "dimension": 9}, None),
        ("pick_to_learn", "pick_to_learn", {"max_picks": 12}, KernelLearner(2, None, 0.1)),
    ],
)
def test_a_fit_and_its_score_run_only_code_that_counts(key, stage, settings, auxiliary):
    (start, examples), method, ran = posterior_problem(n=60), METHODS[key](**settings), set()
    networks = {"network": start.network, "initial": start.network.with_weights(start.initial)}
    task = Task(train=examples, test=examples, is_chain=True, auxiliary=auxiliary, **networks)
    sys.setprofile(lambda frame, *_: frame.f_code.co_name[0] != "<" and ran.add(frame.f_code))
    try:
        method.score(method.fit(task, ON_CPU), task, ON_CPU)
    finally:
        sys.setprofile(None)
    paths = (Path(code.co_filename) for code in ran)
    own = {str(k.relative_to(logic.PACKAGE.parent)) for k in paths if logic.PACKAGE in k.parents}
    assert own - logic.file_digests(stage).keys() == {"genbounds/core/progress.py"}
