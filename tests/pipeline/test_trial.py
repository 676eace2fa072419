"""Studies that put a bound on trial, with the user's own distribution and mirror."""

import pytest
import yaml
from manual import code, follow
from support import ROOT, plan_of, tiny

from genbounds.pipeline.settings.messages import ConfigError

PAGE = "recipes/test-a-bound.md"
MINE = """
import numpy as np

def images(count, rng):
    y = rng.integers(3, size=count)
    return rng.normal(size=(count, 1, 4, 4)) + y[:, None, None, None], y

def line(count, rng):
    x = rng.uniform(-1, 1, (count, 2))
    return x, 10 + 5 * x[:, 0] + rng.uniform(-3, 3, count)

def flipped(x, y):
    return x, 1 - y

def nothing(weights, delta):
    return 0.1

def everything(weights, delta):
    return 20

def falling(margins, delta):
    return 0.01 / len(margins)

def squared_distance(weights, initial):
    return sum(((weights[k] - initial[k]) ** 2).sum() for k in weights if weights[k].ndim > 1)
"""


@pytest.fixture
def mine(project, monkeypatch):
    (project.folder / "mine.py").write_text(MINE)
    monkeypatch.chdir(project.folder)
    return project


@pytest.mark.example
def test_the_how_to_refutes_a_false_bound_and_follows_an_edit(project):
    text = code(PAGE)[:2]
    assert sum(bool(line.strip()) for part in text for line in part.splitlines()) < 30
    printed = follow(PAGE, project.folder)
    assert printed.split("\ntrial\n")[1].strip().startswith("hopeful is refuted")
    assert project.table("against", "widths")["at"].max() == 100
    assert "sharpness/√m" in set(project.table("ranking", "ranked")["measure"])
    rows = project.table("validity", "trial").set_index("bound")
    assert list(rows["refuted"]) == [True, False]
    assert list(rows["kind"]) == ["own", "guarantee"]
    assert project.table("s_prime", "trial")["note"].isna().all()
    page = (project.results / "trial" / "index.html").read_text()
    assert page.index("hopeful is refuted") < page.index("training examples, the test error")
    assert "S′ floor" in page
    assert "It is refuted, so its trend explains nothing." in page

    (project.folder / "mine.py").write_text(text[0].replace("0.15", "0.2"))
    assert project.run("--dry-run", config="study.yaml")["train"] == 8


@pytest.mark.workflow
def test_own_distributions_of_images_and_of_targets_give_audited_certificates(mine):
    certified = {"hold_out": {}, "pac_bayes": {"epochs": 2, "mc_draws": 2000}}
    train = {"optimizer": "adam", "lr": 0.02, "batch_size": 20, "stop": {"epochs": 5}}
    images = {"data": {"name": "mine.py:images", "test_size": 500, "label_noise": 0.1}}
    images |= {"model": {"name": "cnn", "channels": [2], "kernel": 2}, "analyses": certified}
    own = {"margin_bounds": {"bounds": ["mine.py:nothing", "mine.py:everything"]}}
    line = {"data": "mine.py:line", "risk": {"name": "absolute", "range": [0, 20]}}
    line |= {"model": {"name": "mlp", "hidden": []}, "analyses": certified | own, "seeds": [0, 1]}
    shared = {"train": train, "sizes": [200]}
    mine.configure(studies={"images": images | shared, "line": line | shared})
    mine.run()
    rows = mine.table("validity", "line").set_index("bound")
    assert list(rows.index[rows["refuted"]]) == ["nothing"]
    assert "cannot refute it" in rows["note"]["hold_out (deterministic)"]
    assert rows["delta"]["pac_bayes_initialisation (stochastic)"] == 0.035
    assert mine.table("claims", "line")["test_error"].between(1.4, 4).all()  # The noise gives 1.5.
    assert "everything is not refuted" in (page := (mine.results / "index.html").read_text())
    assert "That is no proof" in page
    assert " 0 failed" in mine.genbounds("verify", "results", "--draws", "2000")


@pytest.mark.workflow
def test_a_wrong_mirror_gives_no_floor(mine):
    analyses = {"s_prime": {"mirror": "mine.py:flipped", "slices": False}, "margin_bounds": {}}
    mine.run_study(tiny(data__test_size=1000, analyses=analyses))
    (row,) = mine.table("s_prime").fillna("").itertuples()
    assert (row.s_prime_error, row.uniform_convergence_lower_bound) == (1, "")
    page = (mine.results / "index.html").read_text()
    assert "the mirror changes the distribution" in page
    assert "can be below about" not in page
    assert "Floor from" not in page


@pytest.mark.workflow
def test_a_refuted_bound_ranks_last_and_an_own_measure_competes_on_equal_terms(mine):
    measures = {"names": ["fro_dist"], "own": ["mine.py:squared_distance"]}
    analyses = {"margin_bounds": {"bounds": ["mine.py:falling"]}, "measures": measures}
    study = tiny(data__test_size=4000, sizes=[16, 256], seeds=[0, 1, 2, 3])
    mine.run_study(study | {"analyses": analyses | {"scorecard": {}}})
    ranking = mine.table("ranking").set_index("measure")
    assert ranking.index[-1] == "falling (refuted)"
    assert {"1/√m (baseline)", "squared_distance", "squared_distance/√m"} < set(ranking.index)
    assert "Refuted, and so left out: falling." in (mine.results / "index.html").read_text()


@pytest.mark.workflow
def test_the_surrogate_and_the_output_bias_follow_their_closed_forms(project):
    """The bias's thresholds are r₁/(r₂ − r₁) = 2 and r₂/(r₂ − r₁) = 3."""
    studies = yaml.safe_load((ROOT / "config" / "remedies.yaml").read_text())["studies"]
    linear, bias = studies["rotated-linear"], studies["output-bias"]
    linear |= {"sizes": [20], "seeds": [0]}
    bias |= {"seeds": [0], "sweep": {"data.radii": [[1, 1.5]], "train.output_bias_lr": [0.001, 1]}}
    project.configure(studies={"linear": linear, "bias": bias})
    project.run()
    (row,) = project.table("s_prime", "linear").itertuples()
    assert row.s_prime_error == 1
    assert max(row.surrogate_train_error, row.surrogate_s_prime_error) <= 0.1
    assert row.surrogate_test_error == pytest.approx(row.test_error, abs=0.015)
    slow, fast = project.table("s_prime", "bias").itertuples()
    assert -slow.output_bias < 2 < 3 < -fast.output_bias
    assert (slow.s_prime_error, fast.s_prime_error) == (1, 0)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"data": "mine.py:images", "analyses": {"s_prime": {}}}, "Give your own as mirror"),
        ({"analyses": {"s_prime": {"mirror": "flipped"}}}, "names no function"),
        (
            {"data__label_noise": 0.1, "data__clean_test": True, "analyses": {"s_prime": {}}},
            "noisy",
        ),
        ({"analyses": {"against": {"setting": "train.lr"}}}, "is not swept"),
        ({"model__bias": False, "train__output_bias_lr": 1}, "needs an mlp with biases"),
    ],
)
def test_what_cannot_work_is_refused_before_training(mine, changes, words):
    with pytest.raises(ConfigError, match=words):
        plan_of(tiny(**changes))


def test_a_clean_test_set_trains_no_synthetic_run_again():
    plans = (plan_of(tiny(data__label_noise=0.1, data__clean_test=k)) for k in (False, True))
    first, second = ({job.stage: job.key for job in plan.jobs.values()} for plan in plans)
    assert first["train"] == second["train"]
    assert first["dataset"] != second["dataset"]
