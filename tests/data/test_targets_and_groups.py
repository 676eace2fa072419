"""Files with real targets, with groups, and with inputs that are standardised by spare rows."""

import numpy as np
import pandas as pd
import pytest

from genbounds.certificates.overlap import signs_of_standardising
from genbounds.core.errors import GenboundsError
from genbounds.core.repeats import compact
from genbounds.data.user_file import UserFile

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "patient": RNG.integers(100, 130, 90),
        "dose": RNG.uniform(1, 9, 90).round(3),
        "days": RNG.uniform(10, 20, 90).round(3),
    }
)
WRITERS = {
    "t.csv": lambda frame, path: frame.to_csv(path, index=False),
    "de.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "t.parquet": lambda frame, path: frame.to_parquet(path),
    "t.npz": lambda frame, path: np.savez(path, **{k: frame[k].to_numpy() for k in frame}),
}


def loaded(path, frame=FRAME, targets=(10, 20), **settings):
    WRITERS[path.name](frame, path)
    source = UserFile(path=str(path), label="days", **{"groups": "patient"} | settings)
    return source.planned(targets=targets).load()


@pytest.mark.parametrize("name", WRITERS)
def test_targets_keep_their_values_and_each_group_lies_whole_on_one_side(tmp_path, name):
    dataset = loaded(tmp_path / name, **{"decimal": ","} if name == "de.csv" else {})
    parts = dataset.train, dataset.test
    found = [sorted(k.y[k.groups == group]) for k in parts for group in range(k.draws)]
    assert sorted(found) == sorted(sorted(rows) for _, rows in FRAME.groupby("patient")["days"])
    assert dataset.test.draws == round(0.2 * FRAME["patient"].nunique())
    assert (dataset.train.shape, dataset.class_names) == ((1,), [])


@pytest.mark.parametrize(("name", "row"), [("t.csv", "row 9:"), ("t.npz", "row 7 ")])
def test_a_target_outside_the_range_is_refused_by_its_row(tmp_path, name, row):
    frame = FRAME.assign(days=FRAME["days"].mask(FRAME.index == 7, 20.5))
    with pytest.raises(GenboundsError, match=rf"{row}.*20.5 lies outside .* \[10, 20\]"):
        loaded(tmp_path / name, frame)


def test_a_word_among_targets_and_a_missing_group_are_refused(tmp_path):
    for column, cell, message in (("days", "long", "no number"), ("patient", "", "is missing")):
        frame = FRAME.assign(**{column: FRAME[column].astype(str).mask(FRAME.index == 7, cell)})
        with pytest.raises(GenboundsError, match=f"row 9.*{message}"):
            loaded(tmp_path / "t.csv", frame)
    dataset = loaded(tmp_path / "t.csv", frame, missing="drop")
    assert len(dataset.train.y) + len(dataset.test.y) == 89


def test_measurements_are_not_taken_for_classes(tmp_path):
    with pytest.raises(GenboundsError, match=r"no classes\. For a real target, give the study"):
        loaded(tmp_path / "t.csv", targets=None)


def test_ids_that_differ_only_in_spelling_are_one_group(tmp_path):
    ids = ["7", "007", "7.0", "Ann", " ann", "70", "9007199254740993", "9007199254740992"]
    dataset = loaded(tmp_path / "t.csv", FRAME[:8].assign(patient=ids))
    assert dataset.train.draws + dataset.test.draws == 5


def test_a_group_in_both_files_is_refused(tmp_path):
    FRAME[80:].to_csv(tmp_path / "test.csv", index=False)
    with pytest.raises(GenboundsError, match="rows in both the training set and the test set"):
        loaded(tmp_path / "t.csv", FRAME[:80], test_path=str(tmp_path / "test.csv"))


def test_standardising_by_spare_rows_undoes_a_scaling_by_the_whole_file(tmp_path):
    frame = FRAME.assign(rare=(FRAME.index == 40) * 3.0, flag=FRAME.index % 2.0)
    scaled, columns = frame.copy(), ["dose", "rare", "flag"]
    scaled[columns] = (frame[columns] - frame[columns].mean()) / frame[columns].std()
    as_it_is = loaded(tmp_path / "t.npz", scaled, features=columns)
    assert [*signs_of_standardising(*compact(as_it_is.train.x, as_it_is.test.x))]
    raw, mended = (
        loaded(tmp_path / "t.npz", k, features=columns, standardise=4) for k in (frame, scaled)
    )
    np.testing.assert_allclose(mended.train.x, raw.train.x, atol=1e-5)
    assert raw.train.draws == as_it_is.train.draws - 4
    assert not [*signs_of_standardising(*compact(mended.train.x, mended.test.x))]
