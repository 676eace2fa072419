"""Planning: from a checked config to its jobs."""

import sys

from support import ROOT, plan_of, tiny

from genbounds.pipeline.config.load import load

PLAN_AND_LIST_MODULES = """
import sys
from pathlib import Path
from genbounds.pipeline.build import build_plan
from genbounds.pipeline.config.load import load_file
for config in sys.argv[1:]:
    build_plan(load_file(Path(config)))
print(*sys.modules)
"""


def test_a_sweep_is_a_full_grid_over_any_settings():
    sweep = {"model.hidden": [[128], [64]], "analyses.margin_bounds.gamma": ["1e-1", 2]}
    variants = load({"studies": {"s": tiny(sweep=sweep)}}).studies["s"]
    assert [tuple(v.cells().values()) for v in variants] == [
        (0.1, "[64]"),
        (0.1, "[128]"),
        (2.0, "[64]"),
        (2.0, "[128]"),
    ]
    assert variants[1].settings.model.hidden == [128]
    assert sum(job.stage == "train" for job in plan_of(tiny(sweep=sweep)).jobs.values()) == 2


def test_planning_loads_no_slow_library(project):
    (project.folder / "d.csv").write_text("a,y\n" + "1,0\n2,1\n" * 30)
    (project.folder / "mine.py").write_text(
        "import torch\ndef net(): return torch.nn.Linear(1, 2)\ndef bound(weights): ...\n"
    )
    own = tiny(
        data={"name": "file", "path": "d.csv", "label": "y"},
        model={"name": "mine.py:net"},
        analyses={"margin_bounds": {"bounds": ["mine.py:bound"]}, "pac_bayes": {}},
    )
    project.configure(studies={"s": own})
    # Only the first plan reads the table, and later ones use its note.
    first = set(project.call([sys.executable, "-c", PLAN_AND_LIST_MODULES, "config.yaml"]).split())
    assert first & {"torch", "pandas", "numba", "matplotlib"} == {"pandas"}
    configs = ["config.yaml", *(ROOT / "config").glob("*.yaml")]
    loaded = set(project.call([sys.executable, "-c", PLAN_AND_LIST_MODULES, *configs]).split())
    assert "genbounds.pipeline.planner" in loaded
    assert not loaded & {"torch", "pandas", "numba", "matplotlib"}
