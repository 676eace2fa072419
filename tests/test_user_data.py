import h5py
import numpy as np
import pytest
from support import plan_of, tiny

from genbounds.data import array_file, limits
from genbounds.data.user_file import load
from genbounds.core.errors import GenboundsError
from genbounds.store.examples import load_part

X = np.array([[1.5, -2], [0.25, 1000], [3, 4], [-1.125, 0], [2, 7]], np.float32)
WORDS = ["été", "hiver", "été", "hiver", "hiver"]
CLEAN = "a,b,Saison\n1.5,-2,été\n0.25,1000,hiver\n3,4,été\n-1.125,0,hiver\n2,7,hiver\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def read(path, **settings):
    spec = {"label": "Saison", "features": None, "decimal": None, "test_fraction": 0.4}
    pool = load(spec | {"path": path, "divisor": 1} | settings)
    x, y = (np.concatenate(parts) for parts in zip(pool.train, pool.test, strict=True))
    return sorted(zip(x.tolist(), [pool.class_names[label] for label in y], strict=True))


EXPECTED = sorted(zip(X.tolist(), WORDS, strict=True))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (EUROPEAN, "cp1252"),
        (EUROPEAN.replace("1000", "1.000,0"), "utf-8"),
        (CLEAN.replace("1000", '"1,000"').replace("-2", "\u22122"), "utf-8"),
        ("Saison, by day\nSaison;;\n\n" + EUROPEAN, "utf-8"),
        (CLEAN.replace("\n", "\n,,\n\n"), "utf-8"),
        (CLEAN.replace("Saison", " SAISON ").replace("7,hiver", "7, Hiver "), "utf-8"),
        (CLEAN.replace("\n", ",\n"), "utf-8"),
        (CLEAN.replace("4,été", "4,e\u0301te\u0301"), "utf-8"),
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(tmp_path, text, encoding):
    (tmp_path / "d.csv").write_bytes(text.encode(encoding))
    assert read(tmp_path / "d.csv") == EXPECTED


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("3,4", "3,"), "row 4, column 'b': the value is missing"),
        (CLEAN.replace("3,4", "3,four"), "row 4, column 'b': 'four' is not"),
        (CLEAN.replace("3,4", "inf,4"), "row 4, column 'a'"),
        (CLEAN.replace("3,4", "1e60,4"), "row 4, column 'a'"),
        (CLEAN.replace("3,4,été", "3,4"), "row 4, column 'Saison': the value is missing"),
        (CLEAN.replace("3,4", "3,5,4"), "row 4, column 4"),
        (EUROPEAN.replace("0,25", "0.25"), "row 3, column 'a': '0.25'"),
        ("a;Saison\n1,234;x\n5;y\n", "row 2, column 'a': '1,234' has either"),
        (CLEAN.replace("Saison", "Season"), "no column 'Saison'. Did you mean 'Season'"),
        (CLEAN.replace("b,", "Saison,"), "both called"),
        (",a,Saison\n0,1,x\n1,2,y\n", "row 2, column 1: '0' is in a column with no name"),
        (CLEAN.replace("été", "hiver"), "only one class"),
        (CLEAN.replace("7,hiver", "7,hiver."), "differ only by a full stop"),
        ("a,Saison\n", "no rows"),
        ("", "is empty"),
    ],
)
def test_a_fault_in_a_table_is_located(tmp_path, text, words):
    (tmp_path / "d.csv").write_text(text)
    with pytest.raises(GenboundsError, match=words):
        read(tmp_path / "d.csv")


def test_options_settle_what_is_ambiguous(tmp_path):
    (tmp_path / "d.csv").write_text("id;a;Saison\nx;1,234;10\ny;5;2,0\nz;6;2\n")
    found = read(tmp_path / "d.csv", decimal=",", features=["A"])
    assert found == [([pytest.approx(1.234)], "10"), ([5], "2"), ([6], "2")]


def test_arrays_give_the_tables_result(tmp_path):
    np.savez_compressed(tmp_path / "d.npz", x=X.reshape(5, 1, 2), saison=WORDS)
    with h5py.File(tmp_path / "d.h5", "w") as file:
        file["group/x"], file["Saison"] = X, WORDS
    assert read(tmp_path / "d.npz") == read(tmp_path / "d.h5") == EXPECTED


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"x": X, "Saison": np.array(WORDS, object)}, "needs a pickle"),
        ({"x": np.where(X == 4, np.nan, X), "Saison": WORDS}, "row 2, column 1"),
        ({"x": X[:4], "Saison": WORDS}, "one row for each of the 5 labels"),
        ({"x": X, "z": X, "Saison": WORDS}, "say which arrays"),
        ({"x": X, "Saison": np.eye(5)}, "one-hot"),
    ],
)
def test_a_fault_in_arrays_is_named(tmp_path, arrays, words):
    np.savez(tmp_path / "d.npz", **arrays)
    with pytest.raises(GenboundsError, match=words):
        read(tmp_path / "d.npz")


def test_a_link_to_another_file_is_refused(tmp_path):
    with h5py.File(tmp_path / "d.h5", "w") as file:
        file["x"], file["Saison"] = X, h5py.ExternalLink("other.h5", "y")
    with pytest.raises(GenboundsError, match="Saison is stored in another file"):
        read(tmp_path / "d.h5")


def test_every_close_name_is_offered(tmp_path):
    np.savez(tmp_path / "d.npz", x=X, test_saison=WORDS, train_saison=WORDS)
    with pytest.raises(GenboundsError, match="'test_saison' or 'train_saison'"):
        read(tmp_path / "d.npz", label="saison")


def test_the_divisor_scales_what_the_network_gets(project):
    np.savez(project.folder / "d.npz", x=np.full((5, 2, 2), 51, np.uint8), y=WORDS)
    data = {"name": "file", "path": "d.npz", "label": "y", "divisor": 255}
    project.run_study(tiny(data=data, sizes=[4], train__stop={"epochs": 1}))
    dataset = project.input_of(project.table("runs")["checkpoint"][0], "dataset")
    np.testing.assert_allclose(load_part(dataset, "train").x, np.full((4, 4), 0.2), rtol=1e-6)
    with pytest.raises(GenboundsError, match="out of float32's range"):
        read(project.folder / "d.npz", label="y", divisor=1e-37)


@pytest.mark.parametrize(
    "model",
    [
        {"name": "cnn", "channels": [2], "kernel": 2},
        {"name": "mlp", "front_end": {"name": "gradients", "cells": 2}},
    ],
)
def test_only_square_grey_images_count_as_images(tmp_path, model):
    def plan(*sides):
        np.savez(tmp_path / "d.npz", x=np.ones((5, *sides)), y=WORDS)
        data = {"name": "file", "path": str(tmp_path / "d.npz"), "label": "y"}
        return plan_of(tiny(data=data, model=model, sizes=[4]), results_dir=str(tmp_path))

    assert len(plan(16).jobs) == len(plan(4, 4, 1).jobs) == len(plan(1, 4, 4).jobs)
    for sides in [(2, 2, 4), (2, 8), (2, 8)]:  # the last from the cached shape
        with pytest.raises(GenboundsError, match=" × ".join(map(str, sides))):
            plan(*sides)
    with pytest.raises(GenboundsError, match="hyperspheres has none"):
        plan_of(tiny(data__dim=16, model=model))


def test_size_limits_apply_before_reading(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(GenboundsError, match="limit for a data file is 1 GiB"):
        plan_of(tiny(data={"name": "file", "path": str(tmp_path / "huge.csv"), "label": "y"}))
    np.savez(tmp_path / "d.npz", x=X, Saison=WORDS)
    monkeypatch.setattr(array_file, "MAX_NUMBERS", 14)
    with pytest.raises(GenboundsError, match="over 14 numbers"):
        read(tmp_path / "d.npz")
