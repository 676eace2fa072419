import re
import subprocess
import sys

import numpy as np
import pytest
from manual import DOCS, FILE_NAME, blocks, certificates, code, follow
from support import ROOT, tiny

from genbounds import __version__
from genbounds.store.examples import DatasetFile

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
# These limit the certificates that each page prints, in their order.
FOLLOWED = {
    "../README.md": [0.3],
    "tutorials/first-study.md": [],
    "tutorials/first-certificate.md": [0.3],
    "recipes/classifier.md": [0.1, 0.3, 0.1, 0.05, 0, 0.1, 0.2],
    "recipes/regression.md": [4.5, 4.5, 8, 4.5],
    "recipes/transformer.md": [0.1, 0.5],
    "recipes/checkpoints.md": [],
}


@pytest.mark.example
@pytest.mark.parametrize("page", FOLLOWED)
def test_a_reader_can_follow_the_page(page, tmp_path):
    printed = follow(page, tmp_path, skipped="make")
    assert all(
        value < limit for value, limit in zip(certificates(printed), FOLLOWED[page], strict=True)
    )
    assert "Withheld" not in printed


def test_every_tutorial_and_recipe_is_followed():
    """The trial and the cluster have tests of their own."""
    pages = {
        f"{k.parent.name}/{k.name}"
        for kind in ("tutorials", "recipes")
        for k in (DOCS / kind).glob("*.md")
    }
    assert pages - set(FOLLOWED) == {"recipes/test-a-bound.md", "recipes/cluster.md"}


@pytest.fixture
def examples(project):
    for block in [*code("reference/own-code.md"), *code("reference/python.md")]:
        if named := FILE_NAME.match(block):
            (project.folder / named[1]).write_text(block)
    return project


@pytest.mark.example
def test_an_own_bound_model_and_table(examples):
    bound = examples.folder / "my_bound.py"
    examples.genbounds("run", "mine.yaml", "--cores", "2")
    rows = examples.table("bounds", "mine").query("margin_rule == 'target'").set_index("bound")
    distance = examples.table("runs", "mine")["distance_from_init"][0]
    assert rows["value"]["distance_over_margin"] == pytest.approx(distance / 8**0.5)
    assert rows["value"]["bartlett17"] > 0
    assert "covers one hidden layer" in rows["note"]["neyshabur19"]

    bound.write_text(bound.read_text().replace("len(margins)", "len(margin)"))
    assert examples.run(config="mine.yaml", ok=False) == {"own_measure": 1}
    assert "my_bound.py, line 11: NameError" in examples.output


@pytest.mark.example
def test_the_python_example(examples):
    printed = examples.call([sys.executable, "elsewhere.py"])
    assert r"\begin{tabular}" in printed
    assert certificates(printed)[0] < 0.3
    assert "<model's error ≤ 0.0" in printed
    examples.genbounds("verify", "certificate.h5")
    assert "<drawn network's error ≤ 0." in examples.call([sys.executable, "ship.py"])
    assert (examples.folder / "predictor.pt2").exists()


def changed_files(diff):
    """List the files that were there before."""
    return re.findall(r"^--- a/src/genbounds/(\S+)", diff, re.MULTILINE)


@pytest.mark.workflow
def test_the_diffs_that_add_a_risk_and_a_kind_of_certificate(project):
    project.own_code()
    risk, kind, *_ = code("adding.md")
    assert changed_files(risk) == ["task/risks.py", "verify/risks.py"]
    assert risk.count("\n+++ ") == 2
    assert changed_files(kind) == ["methods/table.py"]
    for diff in (risk, kind):
        subprocess.run(
            ["git", "apply"], input=diff.encode(), cwd=project.folder / "code", check=True
        )
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=900)
    np.savez(project.folder / "four.npz", x=np.eye(4)[y] + 0.7 * rng.normal(size=(900, 4)), y=y)
    study = {
        "data": {"name": "file", "path": "four.npz", "label": "y"},
        "model": {"name": "mlp", "hidden": []},
        "train": {"optimizer": "adam", "lr": 0.05, "loss": "softmax_ce", "batch_size": 20}
        | {"stop": {"epochs": 5}},
        "sizes": [600],
    }
    analyses = {"hold_out": {}, "code_length": {"dimension": 20, "epochs": 3}}
    analyses["pac_bayes"] = {"epochs": 3, "mc_draws": 3000, "prior": "split"}
    analyses["pick_to_learn"] = {"learner": "kernel", "growth": 0.5}
    ramp = study | {"risk": {"name": "ramp", "gamma": 2}}
    project.configure(
        studies={"s": ramp | {"analyses": analyses}, "t": study | {"analyses": {"hoeffding": {}}}}
    )
    project.run()
    table = project.table("certificates").set_index(["theorem", "predictor"])
    assert set(table["risk"]) == {"ramp(gamma=2)"}
    assert len(table) == 6  # The vote's theorem is about the error alone.
    assert "9 verified, 0 failed" in project.genbounds("verify", "config.yaml", "--draws", "20000")

    run = project.table("runs").iloc[0]
    checkpoint = project.stored(run["checkpoint"])
    test, weights = checkpoint.input("dataset", DatasetFile).test_set(), checkpoint.group("final")
    logits = test.x @ weights["0.weight"].T + weights["0.bias"]
    is_true = np.eye(4, dtype=bool)[test.y]
    lead = logits[is_true] - np.where(is_true, -np.inf, logits).max(axis=1)
    observed = table.loc["hold_out", "deterministic"]["mc_error"]
    assert observed == pytest.approx(np.clip(1 - lead / 2, 0, 1).mean(), abs=1e-6)
    root = np.sqrt(np.log(1 / 0.035) / (2 * len(test.y)))
    (found,) = project.table("certificates", "t")["certificate"]
    assert found == pytest.approx((lead <= 0).mean() + root)
    assert "Hoeffding (1963), Theorem 1" in (project.results / "index.html").read_text()

    project.configure(studies={"s": ramp | {"analyses": {"hoeffding": {}}}})
    project.run("--dry-run", ok=False)
    assert "its theorem is about the error on independent rows" in project.output


@pytest.mark.workflow
def test_the_diffs_that_add_a_measure_and_an_analysis(project):
    project.own_code()
    *_, measure, analysis = code("adding.md")
    assert [diff.count("\n+++ ") for diff in (measure, analysis)] == [1, 4]
    for diff in (measure, analysis):
        subprocess.run(
            ["git", "apply"], input=diff.encode(), cwd=project.folder / "code", check=True
        )
    bounds = {"bounds": ["neyshabur15", "golowich18"], "margin_rules": ["target"]}
    project.run_study(tiny(analyses={"margin_bounds": bounds, "calibration": {"bins": 1}}))
    values = project.table("bounds").set_index("bound")["value"]
    assert values["neyshabur15"] == pytest.approx(values["golowich18"] * 2**0.5)

    run = project.table("runs").iloc[0]
    (measured,) = project.results.glob("cache/measure/*.h5")
    confidence = 1 / (1 + np.exp(-abs(project.stored(measured).array("margins/test"))))
    expected = abs(1 - run["test_error"] - confidence.mean())
    assert project.table("calibration")["calibration_error"][0] == pytest.approx(expected)
    assert "calibration_error" in set(project.table("slopes")["quantity"])
    assert (project.results / "s" / "figures" / "calibration.png").exists()


def ran(page, word):
    (example,) = (text for language, text in blocks(page) if language == "python" and word in text)
    exec(example, names := {})
    return names


def test_the_example_of_picks():
    assert ran("reference/python.md", "SVC")["certificate"].value < 0.1


def test_the_optimiser_example():
    names = ran("reference/models.md", "EntropySGD")
    assert (names["model"](names["x"]).argmax(dim=1) == names["y"]).float().mean() > 0.9


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_in_plain_markdown(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_citation_names_this_version():
    assert f"version: {__version__}\n" in (ROOT / "CITATION.cff").read_text()
