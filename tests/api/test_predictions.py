"""``prediction_bound``, and models that take their inputs and labels as people hold them."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import beta
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import genbounds
from genbounds import GenboundsError, NotCovered, prediction_bound, risks

RNG = np.random.default_rng(0)
WORDS = np.array(["Tumour", "normal", "unclear"])
Y, SAID = WORDS[RNG.integers(3, size=(2, 60))]


def exact(errors, n):
    return pytest.approx(beta.isf(0.035, errors + 1, n - errors))


@pytest.mark.parametrize(
    "form",
    [
        list,
        np.array,
        lambda k: pd.Series(k, index=range(100, 160)),
        lambda k: pd.Series(k, dtype="category"),
        lambda k: pd.DataFrame({"class": k}),
        lambda k: np.searchsorted(WORDS, k) - 1,
        lambda k: pd.Series(np.searchsorted(WORDS, k) + 1, dtype="Int64"),
    ],
)
def test_classes_in_any_form_give_the_binomial_bound(form):
    assert prediction_bound(form(SAID), form(Y)).value == exact((SAID != Y).sum(), 60)


def test_scores_get_their_classes_from_a_list_or_from_the_columns():
    scores = pd.DataFrame({name: name == SAID for name in WORDS[::-1]}).astype(float)
    expected = exact((SAID != Y).sum(), 60)
    assert prediction_bound(scores, Y).value == expected
    assert prediction_bound(scores.to_numpy(), Y, classes=WORDS[::-1]).value == expected
    with pytest.raises(GenboundsError, match="nothing says which score is its"):
        prediction_bound(scores.to_numpy(), Y)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"predictions": np.searchsorted(WORDS, SAID)}, "as the labels spell it"),
        ({"predictions": RNG.random(60), "y": np.arange(60) % 2}, "score > threshold"),
        ({"predictions": SAID[:59]}, "one value for each of the 59"),
        ({"y": [*Y[:59], None]}, r"y\[59\] is missing"),
        ({"y": [*Y[:59], np.nan]}, r"y\[59\] is missing"),
        ({"groups": [*range(59), np.nan]}, r"groups\[59\] is missing"),
        ({"predictions": pd.Series(SAID), "y": pd.Series(Y)[::-1]}, "in different orders"),
        ({"risk": risks.Brier()}, "needs numbers"),
        (
            {"predictions": RNG.normal(size=(60, 3)), "classes": WORDS, "risk": risks.Brier()},
            "softmax",
        ),
        ({"risk": risks.ClassError("benign")}, "Name one of: Tumour, normal"),
        ({"risk": risks.TopK(3)}, "Lower it"),
        ({"risk": risks.OneMinusF1("normal"), "against": Y}, "no theorem covers a difference"),
        ({"risk": risks.OneMinusF1("normal"), "groups": Y}, "independent rows"),
        ({"against": np.char.upper(Y)}, "One of against is 'NORMAL', which is no label"),
        (
            {
                "y": pd.Series(Y, range(9, 69)),
                "groups": pd.Series(Y, range(9, 69))[::-1],
                "predictions": pd.Series(SAID),
            },
            "y and groups",
        ),
        ({"repeats": "copies"}, "cannot be found without inputs"),
    ],
)
def test_what_is_ambiguous_or_not_covered_is_refused_with_its_cause(given, message):
    with pytest.raises(GenboundsError, match=message):
        prediction_bound(**{"predictions": SAID, "y": Y} | given)


def test_a_class_that_is_listed_or_predicted_counts_even_without_rows():
    y, balanced = np.arange(400) % 2, {"risk": risks.BalancedError()}
    assert "every class occurs" in prediction_bound(y, y, **balanced).terms["premises"]
    assert prediction_bound(y, y, classes=[0, 1, 2], **balanced).by_class["2"] == 1
    assert prediction_bound([2, *y[1:]], y, **balanced).by_class["2"] == 1
    model = LogisticRegression().fit(np.eye(3), WORDS)
    found = genbounds.hold_out_bound(
        model, np.eye(3)[y[:9]], WORDS[y[:9]], repeats="draws", **balanced
    )
    assert found.by_class["unclear"] == 1


def test_columns_that_a_file_spells_as_text_still_name_their_classes():
    y = np.arange(50) % 2
    assert prediction_bound(pd.DataFrame(np.eye(2)[y], columns=["1", "0"]), y).value == 1


@pytest.mark.parametrize("names", [np.array([0, 1, 2]), np.array([1, 2, 5]), WORDS])
def test_an_own_loss_gets_predicted_classes_as_a_vector_in_the_numbering_of_y(names):
    said, y = (names[np.searchsorted(WORDS, k)] for k in (SAID, Y))
    found = prediction_bound(said, y, risk=risks.Bounded(torch.ne, 0, 1, zero_one=True))
    assert found.value == exact((SAID != Y).sum(), 60)
    assert found.terms["baseline"] == pytest.approx(prediction_bound(said, y).terms["baseline"])
    with pytest.raises(IndexError):
        prediction_bound(said, y, risk=risks.Bounded(lambda k, y: k.argmax(1) != y, 0, 1))


def test_an_own_loss_may_use_float32_and_take_whole_numbers_as_targets():
    costs, y = torch.tensor([[0, 0.3], [0.3, 0]]), np.arange(50) % 2
    risk = risks.Bounded(lambda p, y: (p @ costs)[range(len(y)), y], 0, 0.3)
    assert prediction_bound(np.eye(2)[1 - y], y, risk=risk).terms["mc_error"] == pytest.approx(0.3)
    prices, capped = np.arange(50.0), risks.Bounded(lambda k, y: (k - y).abs().clamp(max=5), 0, 5)
    assert prediction_bound(prices + 2, prices, risk=capped).terms["mc_error"] == pytest.approx(2)


def test_no_doubt_about_the_other_model_certifies_a_gain():
    y = np.arange(200) % 2
    assert prediction_bound(np.eye(2)[y], y, np.full((200, 2), np.inf)).value > 0
    root = risks.Bounded(lambda p, y: (p[:, 0] - 0.5).sqrt(), 0, 1)
    assert prediction_bound(np.full((200, 2), 0.5), y, np.zeros((200, 2)), risk=root).value > 0


def test_a_better_model_gets_a_negative_bound_in_the_units_of_the_risk():
    y = RNG.uniform(0, 50, 3000)
    found = prediction_bound(y + 1, y, y - 6, risk=risks.Absolute(-10, 60))
    assert -5 < found.value < -4.5
    assert (found.terms["vacuous"], found.terms["baseline"]) == (False, 0)
    with pytest.raises(GenboundsError, match="holds no model"):
        found.predict(y)


@pytest.fixture(scope="module")
def visits():
    frame = pd.DataFrame({"age": RNG.uniform(20, 90, 160), "ward": RNG.choice(["a", "b"], 160)})
    y = pd.Series(np.where(frame["age"] + RNG.normal(0, 9, 160) > 60, "back", "home"))
    words = make_column_transformer((OneHotEncoder(), ["ward"]), remainder="passthrough")
    model = make_pipeline(words, LogisticRegression()).fit(frame[:130], y[:130])
    return model, frame[:130], frame[130:], y[130:]


def test_a_pipeline_gets_its_data_frame_and_gives_words(visits):
    model, seen, x, y = visits
    found = genbounds.hold_out_bound(model, x, y, train_data=seen)
    assert found.value == exact((model.predict(x) != y).sum(), 30)
    assert found.predict(seen[:5]).tolist() == model.predict(seen[:5]).tolist()
    with pytest.raises(NotCovered, match="has seen 30 of the scored"):
        genbounds.hold_out_bound(model, x, y, train_data=pd.concat([seen, x])[["ward", "age"]])
    whole = x.assign(age=range(30))
    with pytest.raises(NotCovered, match="has seen 30 of the scored"):
        genbounds.hold_out_bound(model, whole, y, train_data=pd.concat([seen, whole]))


def test_a_risk_of_probabilities_takes_predict_proba_in_the_order_of_its_classes(visits):
    model, _, x, y = visits
    found = genbounds.hold_out_bound(model, x, y, risk=risks.Brier())
    given = prediction_bound(model.predict_proba(x), y, risk=risks.Brier(), classes=model.classes_)
    assert found.value == pytest.approx(given.value)


def test_a_list_of_strings_reaches_the_model_and_its_repeats_count():
    texts = [f"{word} film {k}" for k in range(20) for word in ("good", "bad")]
    y = ["pos", "neg"] * 20
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(["good", "bad"], y[:2])
    assert genbounds.hold_out_bound(model, texts, y).value == exact(0, 40)
    assert genbounds.hold_out_bound(model, texts + texts[:1], y + y[:1]).value == exact(2, 41)


def test_a_regressor_gets_a_table_of_numbers_with_its_names():
    x = pd.DataFrame(RNG.random((60, 2)), columns=["heat", "air"])
    y = 400 + 50 * x.sum(axis=1)
    model, risk = LinearRegression().fit(x[:30], y[:30] + 1), risks.Absolute(400, 500)

    def predict(rows):
        return model.predict(rows[["heat", "air"]])

    found = genbounds.hold_out_bound(predict, x[30:], y[30:], risk=risk)
    assert found.terms["mc_error"] == pytest.approx(1)
    assert found.predict(100 * x[:1] + 9) == [500]


def test_a_group_on_both_sides_of_a_split_is_refused(visits):
    model, seen, x, y = visits
    with pytest.raises(NotCovered, match="1 of the scored groups, such as 129, are in the model's"):
        genbounds.hold_out_bound(
            model, x, y, groups=range(129, 159), train_data=(seen, None, range(130))
        )
    with pytest.raises(GenboundsError, match="Give those of x too"):
        genbounds.hold_out_bound(model, x, y, train_data=(seen, None, range(130)))
