"""Tables that can be read in two ways. Each gives its rows, or a message whose advice works."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from library_support import read_rows
from support import plan_of

from genbounds.core.errors import GenboundsError
from genbounds.data.summary import summarised
from genbounds.data.user_file import UserFile


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(lines, name="t.csv"):
    Path(name).write_text(lines.replace(" / ", "\n") + "\n")
    return name


def planned(path="t.csv", study=None, **data):
    data = {"name": "file", "path": path, "label": "y", **data}
    return plan_of({"data": data, "model": "mlp", **(study or {"sizes": ["all"]})})


def classes_in(path="t.csv", **settings):
    return summarised(UserFile(path=path, label="y", **settings))[0].class_names


def with_labels(*labels):
    return write(
        " / ".join(["x,y", *(f"{k * k / 8},{labels[k % len(labels)]}" for k in range(24))])
    )


@pytest.mark.parametrize(
    ("lines", "line", "count"),
    [
        ('text n y / "good 1 a / fine 2 b / poor 3 a / meh" 4 b / ok 5 a / bad 7 b', 2, 6),
        ('n text y / 1 x a / 2 "5 b / 3 x a / 4 6" b / 5 x a / 6 x b / 8 x a', 3, 7),
    ],
)
def test_stray_quotes_swallow_no_rows(lines, line, count):
    Path("t.tsv").write_text(lines.replace(" / ", "\n").replace(" ", "\t"))
    with pytest.raises(GenboundsError, match=f"line {line}: a quote .* `quotes: false`"):
        read_rows("t.tsv", "y", ignore=["text"])
    assert len(read_rows("t.tsv", "y", ignore=["text"], quotes=False)) == count


def test_a_real_cell_with_line_breaks_loads():
    path = write('text,n,y / "Dear Sir, / it broke, again / Yours",1,a / b,2,b / c,3,a / d,5,b')
    assert read_rows(path, "y", ignore=["text"]) == [([1], "a"), ([2], "b"), ([3], "a"), ([5], "b")]


@pytest.mark.parametrize(
    "pair", [("1.1", "1.10"), ("01", "1"), ("9" * 18 + "1", "9" * 18 + "2"), ("A", "a")]
)
def test_labels_that_only_look_alike_are_asked_about(pair):
    with_labels(*pair, "0")
    with pytest.raises(GenboundsError, match=f"'{pair[0]}'.*'{pair[1]}'.*`classes: sorted`"):
        planned()
    planned(classes="sorted")
    assert classes_in(classes="sorted") == ["0", *pair]
    assert classes_in(classes=["0", pair[0]]) == ["0", pair[0]]


def test_a_class_may_be_named_like_a_gap():
    with_labels("NA", "EU", "AS")
    with pytest.raises(GenboundsError, match="If 'NA' is a class, list all under `classes`"):
        planned()
    rows = read_rows("t.csv", "y", classes=["NA", "EU", "AS"], missing="drop")
    assert [label for _, label in rows] == ["NA", "EU", "AS"] * 8


def test_the_order_of_classes_is_asked_where_a_network_was_trained_elsewhere():
    with_labels("Tumour", "normal")
    write("x,y / 7.25,normal / 8.25,Tumour", "test.csv")
    Path("a.pt").write_text("a")
    planned()
    with pytest.raises(GenboundsError, match=r'`classes: \["Tumour", "normal"\]`'):
        planned(study={"checkpoints": "a.pt"}, test_path="test.csv")
    planned(study={"checkpoints": "a.pt"}, test_path="test.csv", classes=["Tumour", "normal"])
    settings = {"label": "y", "test_path": "test.csv", "classes": ["Tumour", "normal"]}
    assert UserFile(path="t.csv", **settings).load().test.y.tolist() == [1, 0]


def test_confirming_the_usual_classes_trains_nothing_again():
    with_labels("a", "b")
    keys = [
        {job.key for job in planned(**k).jobs.values() if job.stage == "train"}
        for k in ({}, {"classes": ["a", "b"]}, {"classes": ["b", "a"]})
    ]
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.parametrize(("header", "name"), [(False, "0"), (True, "PassengerId")])
def test_ids_are_asked_about(header, name):
    rng = np.random.default_rng(0)
    ids, y = rng.choice(10**6, 50, replace=False), rng.integers(2, size=50)
    frame = pd.DataFrame({"PassengerId": ids, "x": rng.random(50), "y": y})
    frame.to_csv("t.csv", header=header, index=False)
    with pytest.raises(GenboundsError, match=f"column '{name}' .* looks like an id"):
        planned(header=header, label="-1")
    planned(header=header, label="-1", ignore=[name])


@pytest.mark.parametrize("header", [False, True])
def test_a_short_first_line_is_named(header):
    path = write("1,2 / 0.5,0,0 / 1.5,1,1 / 2.5,4,0")
    with pytest.raises(GenboundsError, match=r"line 1 has 2 cells.*`skip: 1` and `header: false`"):
        read_rows(path, "-1", header=header)
    expected = [([0.5, 0], "0"), ([1.5, 1], "1"), ([2.5, 4], "0")]
    assert read_rows(path, "-1", header=False, skip=1) == expected


@pytest.mark.parametrize("step", [0.37, 3])
def test_measurements_are_no_classes(step):
    write(" / ".join(["x,y", *(f"{k * k / 8},{400 + step * (k % 50)}" for k in range(100))]))
    with pytest.raises(GenboundsError, match="For a real target, give the study a risk"):
        planned()
    planned(study={"sizes": ["all"], "risk": {"name": "absolute", "range": [0, 1000]}})


def test_a_column_of_sentences_points_to_text():
    write(" / ".join(["review,y", *(f"I saw it {k} times and wept,{k % 2}" for k in range(200))]))
    with pytest.raises(GenboundsError, match="`text"):
        planned()


def test_time_stamps_that_float32_merges_are_asked_about():
    write(" / ".join(["at,x,y", *(f"{1.7e9 + 7 * k:.1f},{k * k / 8},{k % 2}" for k in range(100))]))
    with pytest.raises(GenboundsError, match=r"'at' in t.csv needs more precision"):
        planned(features=["at", "x"])
    planned(ignore=["at"])


def test_arff_with_quotes_in_a_later_row_and_spaces_in_a_set():
    head = "@relation r / @attribute job {cook, 'head chef'} / @attribute y {a,b, c} / @data"
    path = write(f"{head} / cook,a / 'head chef',c / cook,b", "t.arff")
    assert read_rows(path, "y") == [([0, 1], "c"), ([1, 0], "a"), ([1, 0], "b")]


@pytest.mark.parametrize("name", ["t.parquet", "t.jsonl"])
def test_a_column_of_vectors_gives_features(name):
    frame = pd.DataFrame({"v": [[0.5, 1], [2, 3], [4, 5]], "z": [7, 9, 8.5], "y": [*"aba"]})
    frame.to_parquet("t.parquet")
    frame.to_json("t.jsonl", orient="records", lines=True)
    assert read_rows(name, "y") == [([0.5, 1, 7], "a"), ([2, 3, 9], "b"), ([4, 5, 8.5], "a")]


def test_the_file_with_a_full_stop_is_the_one_that_is_named():
    with_labels("low", "high")
    write("x,y / 0.25,low. / 0.75,high.", "test.csv")
    with pytest.raises(GenboundsError, match=r"test.csv has the label 'high\.'"):
        planned(test_path="test.csv")


def test_the_columns_of_a_wide_test_file_are_found_by_name():
    x = pd.DataFrame(np.random.default_rng(0).random((6, 500)).round(3)).add_prefix("c")
    x.assign(y=[0, 1] * 3)[:4].to_csv("t.csv", index=False)
    x.assign(y=[0, 1] * 3).iloc[4:, ::-1].to_csv("test.csv", index=False)
    found = UserFile(path="t.csv", test_path="test.csv", label="y").load().test.x
    np.testing.assert_allclose(found, x[4:], rtol=1e-6)


@pytest.mark.parametrize("index", [False, True])
def test_a_table_of_texts_alone(index):
    texts = ["good; very good", "bad, sadly", "a | b | c", "fine", 'so "so"']
    pd.DataFrame({"Review": texts}).to_csv("t.csv", index=index)
    dataset = UserFile(path="t.csv", text="Review", tokens="next").load()
    rows = [*dataset.train.y, *dataset.test.y]
    assert sorted(bytes(row[row >= 0].tolist()).decode() for row in rows) == sorted(texts)
