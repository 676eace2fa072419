"""Reading a config, and what a user is told about its faults."""

import pytest
from support import plan_of, tiny

from genbounds.core.errors import GenboundsError
from genbounds.pipeline.config.load import load, load_file

PRIVATE = {"analyses": {"private_pac_bayes": {}}}


def certified(**settings):
    return tiny(analyses={"pac_bayes": settings})


@pytest.mark.parametrize(
    ("study", "key", "words"),
    [
        (tiny(train__batchsize=1), "train.batchsize", "Did you mean 'batch_size'"),
        (tiny(seed=[1]), "seed", "Did you mean 'seeds'"),
        (tiny(sizes=[8, 0]), "sizes[1]", "at least 1"),
        (tiny(sizes=[8, 8]), "sizes", "listed twice"),
        (tiny(sizes=[True]), "sizes[0]", "expected a number"),
        (tiny(sizes=8), "sizes", "a list"),
        (tiny(sizes=[10**9]), "sizes", "over the limit"),
        (tiny(data__radii=[1, 1]), "data.radii", "equal"),
        (tiny(model__inputs=3), "model.inputs", "unknown key"),
        (tiny(data__name="mnst"), "data.name", "Did you mean 'mnist'"),
        (tiny(train__lr="fast"), "train.lr", "Give a number"),
        (tiny(train__lr=float("nan")), "train.lr", "Give a"),
        (tiny(train__loss="sigmoid"), "train.loss", "Did you mean 'sigmoid_ce'"),
        (tiny(train__stop={"margin": 1, "epochs": 2}), "train.stop", "exactly one"),
        (
            tiny(train={"optimizer": "adam", "momentum": 0.9}),
            "train.momentum",
            "adam does not take",
        ),
        (tiny(model__hidden=[10**5, 10**5]), "model.hidden", "limit of 250,000,000"),
        (tiny(model={"name": "linear"}), "train.optimizer", "one_step"),
        (tiny(model={"name": "absent.py:Net"}), "model.name", "there is no file"),
        (tiny(sweep={"train.rate": [1]}), "sweep.train.rate", "unknown key"),
        (tiny(sweep={"lr": [1]}), "sweep.lr", "Did you mean 'train.lr'"),
        (tiny(sweep={"train.lr": [0.1, -1]}), "sweep.train.lr", "above 0"),
        (tiny(sweep={"train.lr": [0.1, "1e-1"]}), "sweep", "twice"),
        (tiny(sweep={"train.lr": 0.1}), "sweep.train.lr", "give a list"),
        (tiny(cases={"a": {"train.lr": 0}}), "train.lr", "In the case 'a'"),
        (tiny(analyses={"margin_bound": {}}), "analyses.margin_bound", "'margin_bounds'"),
        (tiny(data={"name": "mnist"}, analyses={"s_prime": {}}), "analyses.s_prime", "symmetry"),
        (tiny(data={"name": "mnist"}, sizes=[60001]), "sizes", "60,000 training examples"),
        (tiny(data={"name": "mnist"}, train__loss="logistic"), "train.loss", "two classes"),
        (certified(delta=0), "analyses.pac_bayes.delta", "above 0"),
        (certified(delta=1), "analyses.pac_bayes.delta", "below 1"),
        (certified(delta=0.6, delta_mc=0.5), "analyses.pac_bayes.delta", "below 1"),
        (tiny(train={"optimizer": "entropy_sgd", "stop": {"epochs": 19}}), "train", "19 steps"),
        (certified(loss="log"), "analyses.pac_bayes.loss", "need a bounded loss"),
        (certified(prior="entropy_sgd"), "analyses.pac_bayes.prior", "seen the scored examples"),
        (certified(prior="split", prior_fraction=0.9), "sizes", "leaves 3 examples"),
        (
            certified() | {"data": {"name": "mnist", "replacement": True}},
            "analyses.pac_bayes",
            "not independent",
        ),
        (
            tiny(train={"optimizer": "entropy_sgd"}, **PRIVATE),
            "analyses.private_pac_bayes",
            "not differentially private",
        ),
        (
            tiny(train={"optimizer": "entropy_sgld", "loss": "softmax_ce"}, **PRIVATE),
            "train.loss",
            "unbounded",
        ),
        (
            tiny(train={"optimizer": "entropy_sgld", "stop": {"loss": 1}}, **PRIVATE),
            "train.stop",
            "not private",
        ),
        *[
            (tiny(train={"optimizer": "entropy_sgld", key: 0}), f"train.{key}", "Give a number")
            for key in ("tau", "beta", "gamma", "inner_steps")
        ],
    ],
)
def test_a_fault_names_the_study_the_key_and_the_remedy(study, key, words):
    with pytest.raises(GenboundsError) as caught:
        plan_of(study)
    assert f"study 's', key {key}: " in str(caught.value)
    assert words in str(caught.value)


@pytest.mark.parametrize("name", ["../up", "a/b", "a\\b", "..", "", "cache", "Index.html", "{x}"])
def test_a_study_name_must_be_a_folder_of_its_own(name):
    with pytest.raises(GenboundsError, match="folder"):
        load({"studies": {name: tiny()}})


def test_snakemake_shows_a_fault_as_one_line_and_starts_nothing(project):
    project.configure(studies={"good": tiny(), "s": tiny(data__radi=[1, 2])})
    assert project.run(ok=False) == {}
    notice, *lines = project.output.strip().splitlines()
    assert notice.startswith("Using workflow specific profile")
    assert lines == ["Bad config, study 's', key data.radi: unknown key. Did you mean 'radii'?"]
    assert not project.results.exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("studies:\n  a: {}\n  a: {}\n", "line 3: the key 'a' is given twice"),
        ("a: [1\nb", "line 2"),
        ("a:\n\tb: 1", "spaces, not tabs"),
    ],
)
def test_bad_yaml_gets_its_line(tmp_path, text, words):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(GenboundsError, match=words):
        load_file(tmp_path / "c.yaml")


def test_given_studies_replace_the_default_ones():
    assert list(load({"studies": {"mine": tiny()}}).studies) == ["mine"]
    assert "norm-growth" in load({"device": "cpu"}).studies


def test_a_line_break_in_the_name_of_a_case_is_refused():
    with pytest.raises(GenboundsError, match="has a line break"):
        plan_of(tiny(cases={"a\rb": {}}))


def test_a_model_beyond_any_memory_is_refused_by_its_count_of_parameters():
    with pytest.raises(GenboundsError, match="parameters"):
        plan_of(tiny(data="mnist", model={"name": "lenet", "hidden": [10**6, 10**6]}))
