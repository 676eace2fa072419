import math
from collections import Counter, defaultdict
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import t

import genbounds
from genbounds.report.ranking import SCORES


def sign(value):
    return int(value > 0) - int(value < 0)


def agreement(first, second):
    return sign(first["mu"] - second["mu"]) * sign(first["gap"] - second["gap"])


def tau(runs):
    return np.mean([agreement(*pair) for pair in combinations(runs, 2)])


def tau_along(runs, varied):
    pairs = (pair for pair in combinations(runs, 2) if pair[0][varied] != pair[1][varied])
    return np.mean([agreement(*pair) for pair in pairs])


def grouped(runs, keys):
    groups = defaultdict(list)
    for run in runs:
        groups[tuple(run[key] for key in keys)].append(run)
    return groups


def entropy(outcomes):
    return -sum(k / len(outcomes) * math.log(k / len(outcomes)) for k in Counter(outcomes).values())


def mutual_information(runs, keys):
    shared = total = 0
    for firsts, seconds in product(grouped(runs, keys).values(), repeat=2):
        both = [(p["mu"] > q["mu"], p["gap"] > q["gap"]) for p, q in product(firsts, seconds)]
        of_a, of_b = map(entropy, zip(*both, strict=True))
        shared, total = shared + of_a + of_b - entropy(both), total + of_b
    return shared / total


def sign_errors(runs, settings, n):
    for (one, firsts), (other, seconds) in combinations(grouped(runs, settings).items(), 2):
        if sum(a != b for a, b in zip(one, other, strict=True)) == 1:
            pairs = list(product(firsts, seconds))
            sure = [max(0, 1 - 2 * math.exp(-n * (p["gap"] - q["gap"]) ** 2 / 2)) for p, q in pairs]
            kappa = np.array([max(0, k**2 - 0.5) for k in sure])
            if kappa.any() and kappa.sum() ** 2 / (kappa**2).sum() >= 12 - 1e-9:
                error = np.average([(1 - agreement(*pair)) / 2 for pair in pairs], weights=kappa)
                yield [a != b for a, b in zip(one, other, strict=True)].index(True), error


def brute_force(frame, settings, n):
    runs, granulated = frame.dropna(subset="mu").to_dict("records"), []
    for varied in settings:
        groups = grouped(runs, [key for key in settings if key != varied]).values()
        varying = [group for group in groups if len({run[varied] for run in group}) > 1]
        granulated.append(np.mean([tau_along(group, varied) for group in varying]))
    information = min(mutual_information(runs, keys) for keys in combinations(settings, 2))
    along, errors = zip(*sign_errors(runs, settings, n), strict=True)
    balanced = pd.Series(errors).groupby(list(along)).mean().mean()
    summary = [np.mean(errors), np.percentile(errors, 90), max(errors), balanced, len(errors)]
    return [tau(runs), np.mean(granulated), information, *summary]


def random_frame(seed):
    """With ties, missing runs and values, and a setting of words."""
    rng = np.random.default_rng(seed)
    grid = product([1, 2, 3], ["sgd", "adam"], [0.1, 0.2], range(5))
    frame = pd.DataFrame(grid, columns=["width", "optimizer", "lr", "seed"])
    gap = 0.06 * frame["width"] + 0.04 * (frame["optimizer"] == "sgd") + rng.normal(0, 0.012, 60)
    mu = (gap - frame["lr"] + rng.normal(0, 0.05, 60)).round(2).mask(rng.random(60) < 0.05)
    return frame.assign(gap=gap.round(2), mu=mu).sample(56, random_state=seed)


SETTINGS = ["width", "optimizer", "lr"]


def ranked(frame, measures=("mu",), test_size=10_000, settings=SETTINGS):
    return genbounds.scorecard(frame, "gap", measures, settings, test_size).set_index("measure")


@pytest.mark.parametrize(("seed", "n"), [*product(range(8), [3000, 10_000])])
def test_the_four_scores_equal_a_brute_force_version(seed, n):
    row = ranked(frame := random_frame(seed), test_size=n).loc["mu"]
    assert list(row[[*SCORES, "environments"]]) == pytest.approx(brute_force(frame, SETTINGS, n))


def test_the_gap_itself_its_negative_and_a_constant():
    frame = random_frame(0).assign(right=lambda k: k["gap"], wrong=lambda k: -k["gap"], flat=1.0)
    rows = ranked(frame, ["wrong", "flat", "right"])
    assert list(rows.index) == ["right", "flat", "wrong"]
    assert list(rows["sign_error_max"]) == pytest.approx([0, 0.5, 1])
    assert list(rows["mutual_information"][:2]) == pytest.approx([1, 0])


def test_the_test_sets_size_decides_which_gaps_count():
    """κ is positive from a difference of √(2 ln(2/(1 − √½))/n), which is .0196 at n = 10,000."""
    frame = pd.DataFrame({"width": [1] * 4 + [2] * 4, "gap": [0.1] * 4 + [0.12] * 4, "mu": 1.0})
    counts = [
        ranked(frame, test_size=n, settings="width")["environments"]["mu"] for n in (9500, 9700)
    ]
    assert counts == [0, 1]
    assert "4 seeds" in ranked(frame[1:-1], settings="width")["note"]["mu"]


def test_on_one_seed_granulated_tau_is_the_mean_tau_of_its_groups():
    runs = (frame := random_frame(3).dropna().query("seed == 0")).to_dict("records")
    groups = ([*grouped(runs, {*SETTINGS} - {varied}).values()] for varied in SETTINGS)
    expected = np.mean([np.mean([tau(k) for k in own if k[1:]]) for own in groups])
    assert ranked(frame)["granulated_tau"]["mu"] == pytest.approx(expected)


def test_seeds_do_not_lower_a_measure_that_is_right_along_every_setting():
    frame = pd.DataFrame(product([1, 2], [0.1, 0.2], range(5)), columns=["width", "lr", "seed"])
    frame["mu"] = 0.2 * frame["width"] + frame["lr"]
    frame["gap"] = frame["mu"] + np.random.default_rng(0).normal(0, 0.001, 20)
    assert ranked(frame, settings=["width", "lr"])["granulated_tau"]["mu"] == 1


def test_the_baseline_is_shown_and_a_setting_with_many_values_does_not_decide():
    """Of the 36 environments, 30 vary m. One measure is wrong only along the width."""
    grid = product([100 * 2**k for k in range(6)], [1, 2], range(4))
    frame = pd.DataFrame(grid, columns=["m", "width", "seed"])
    frame["gap"] = 0.9 - 0.1 * np.log2(frame["m"] / 100) - 0.04 * frame["width"]
    frame["mu"] = frame["width"] / frame["m"]
    rows = ranked(frame, settings=["m", "width"])
    columns = ["sign_error_along_m", "sign_error_along_width", "sign_error_balanced"]
    assert rows[[*columns, "sign_error_mean"]].T.to_dict("list") == {
        "1/√m (baseline)": pytest.approx([0, 0.5, 0.25, 3 / 36]),
        "mu": pytest.approx([0, 1, 0.5, 6 / 36]),
    }
    assert list(rows["tau_along_width"]) == [0, -1]


def test_the_worst_setting_is_named():
    frame = random_frame(1)
    frame["mu"] = frame["width"] - 0.1 * (frame["optimizer"] == "sgd")
    assert ranked(frame)["worst_setting"]["mu"] == "optimizer"


def test_an_interval_is_the_jackknife_over_seeds():
    frame = random_frame(2).dropna()
    without = [tau(frame[frame["seed"] != seed].to_dict("records")) for seed in range(5)]
    half = t.ppf(0.975, 4) * (4 / 5 * sum((k - np.mean(without)) ** 2 for k in without)) ** 0.5
    row = ranked(frame).loc["mu"]
    ends = [row["kendall_tau"] - half, row["kendall_tau"] + half]
    assert [row["kendall_tau_low"], row["kendall_tau_high"]] == pytest.approx(ends)
    assert row.filter(regex="_(low|high)$").notna().sum() == 14


def test_by_default_every_other_column_of_numbers_is_ranked_and_can_be_drawn():
    rows = genbounds.scorecard(
        random_frame(0).assign(none=np.nan), settings=SETTINGS, test_size=9000
    )
    assert list(rows["measure"]) == ["mu", "none"]
    assert rows["note"][1] == "no run gave it a value"
    labels = genbounds.figures.ranking(rows).axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == ["mu"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"test_size": None}, "Give test_size"),
        ({"gap": "gaps"}, "Did you mean 'gap'"),
        ({"gap": "width"}, "not as percentages"),
        ({"measures": ["optimizer"]}, "must hold numbers"),
        ({"settings": ["depth"]}, "no column 'depth'"),
    ],
)
def test_a_wrong_argument_is_named(changes, words):
    with pytest.raises(genbounds.GenboundsError, match=words):
        genbounds.scorecard(random_frame(0), **{"settings": SETTINGS, "test_size": 100} | changes)
