"""Tables as people have them: without a header, with words and gaps, and in other formats."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from library_support import FILE_LABELS, FILE_ROWS, FILE_X, read_rows

from genbounds.core.errors import GenboundsError
from genbounds.data import delimited, formats
from genbounds.data.summary import summarised
from genbounds.data.user_file import UserFile

FRAME = pd.DataFrame(FILE_X, columns=["a", "b"]).assign(Saison=FILE_LABELS)
NUMBERS = "5,0.1,0/6,0.2,1/2,0.3,0/7,0.4,1/8,0.5,0/7,0.6,1/8,0.7,0/9,0.8,1"
WORDS = "1.5,2.5,u/3.5,4.5,v/5.5,6.5,u/7.5,8.5,v"
HUES = "size,hue,y/1,red,0/2,blue,1/3,red,0/5,blue,1"


@pytest.fixture
def saved(tmp_path):
    def save(rows, name="d.csv"):
        (tmp_path / name).write_text(rows.replace("/", "\n") + "\n")
        return tmp_path / name

    return save


def summary(path, label="y", **settings):
    return summarised(UserFile(path=str(path), label=label, test_fraction=0.4, **settings))[1]


@pytest.mark.parametrize(
    ("rows", "label"),
    [
        *((NUMBERS, label) for label in ("2", "-1", "0", "7")),
        *((WORDS, label) for label in ("class", "u", "v", "-1")),
        ("p,x,s/e,x,y/p,b,s", "0"),
    ],
)
def test_an_example_is_never_taken_for_the_header(saved, rows, label):
    with pytest.raises(GenboundsError, match=r"no header.*Set `header: false`"):
        read_rows(saved(rows), label)


@pytest.mark.parametrize("between", [",", ";", "\t", "  ", ", "])
@pytest.mark.parametrize("label", ["2", "-1"])
def test_without_a_header_columns_go_by_position(saved, between, label):
    found = summary(saved(NUMBERS.replace(",", between), "d.data"), label, header=False)
    assert found.text == "8 rows, 2 features, 2 classes: 0 (4), 1 (4)."


@pytest.mark.parametrize(
    ("header", "label", "settings"),
    [
        ("0,1,2", "2", {}),
        ("2018,2019,2020", "2020", {}),
        ("400,410,kind", "kind", {}),
        ("a,b,c", "2", {}),
        ("a,b,c", "-1", {}),
        ("4,3,2", "2", {"header": True}),
    ],
)
def test_headers_of_numbers_and_labels_by_position(saved, header, label, settings):
    assert summary(saved(f"{header}/{NUMBERS}"), label, **settings).text.startswith("8 rows, 2 f")


def test_two_possible_delimiters_are_settled_by_a_key(saved):
    path = saved("1,5;u/2,5;v/3,5;u")
    with pytest.raises(GenboundsError, match="Set `delimiter` to comma or semicolon"):
        read_rows(path, "-1", header=False)
    found = read_rows(path, "-1", header=False, delimiter="semicolon")
    assert found == [([1.5], "u"), ([2.5], "v"), ([3.5], "u")]


def test_words_are_one_hot_and_truth_values_one_feature(saved):
    assert read_rows(saved(HUES), "y") == [
        ([1, 0, 1], "0"),
        ([2, 1, 0], "1"),
        ([3, 0, 1], "0"),
        ([5, 1, 0], "1"),
    ]
    truths = saved(HUES.replace("red", "True").replace("blue", "FALSE"))
    assert [x for x, _ in read_rows(truths, "y")] == [[1, 1], [2, 0], [3, 1], [5, 0]]


def test_declared_categories_are_the_features_whatever_the_file_holds(saved):
    path = saved(HUES.replace("blue", "5"))
    with pytest.raises(GenboundsError, match=r"'red' is not a float32 number.*`categories`"):
        read_rows(path, "y")
    assert read_rows(path, "y", categories={"hue": []})[0] == ([1, 0, 1], "0")
    declared = {"categories": {"hue": ["Red", "green"]}}
    assert [x[1:] for x, _ in read_rows(path, "y", **declared)] == [[1, 0], [0, 0]] * 2
    assert "In 2 rows, the column 'hue' has none" in summary(path, **declared).cautions[0]


def test_a_test_file_shares_the_categories_in_any_order_of_columns(saved):
    test = saved("y,hue,size/1,blue,9/0,red,8", "test.csv")
    dataset = UserFile(path=str(saved(HUES)), label="y", test_path=str(test)).load()
    assert dataset.test.x.tolist() == [[9, 1, 0], [8, 0, 1]]


@pytest.mark.parametrize("gap", ["", "?", "NA"])
def test_rows_with_a_missing_value_are_dropped_and_counted(saved, gap):
    path = saved(f"a,y/1,0/{gap},1/3,0/4,1/6,1")
    with pytest.raises(GenboundsError, match=r"row 3, column 'a'.*`missing: drop`"):
        read_rows(path, "y")
    assert [x for x, _ in read_rows(path, "y", missing="drop")] == [[1], [3], [4], [6]]
    assert summary(path, missing="drop").text.endswith("for a missing value: 1.")


def test_a_missing_word_is_a_category_unless_such_rows_are_dropped(saved):
    path = saved(f"{HUES}/7,?,0/8,,1")
    assert summary(path).text.startswith("6 rows, 4 features from 2 columns")
    assert summary(path, missing="drop").text.startswith("4 rows, 3 features")


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("y,a/p,1/q,2/p,4/q,3/Total,10", "The class 'total' has one row only."),
        ("y,a/0.1,1/0.2,2/0.3,4", "has one row only, as have 2 others"),
        (f"{HUES}/9,green,1", "'green' in one row only"),
    ],
)
def test_what_is_suspect_is_named(saved, rows, words):
    (caution,) = summary(saved(rows)).cautions
    assert words in caution


@pytest.mark.parametrize(("name", "third"), [("id", 7), ("Unnamed: 0", 7), ("k", 3)])
def test_ids_and_repeats_are_found(saved, name, third):
    assert summary(path := saved(f"{name},a,y/1,5,0/2,5,0/{third},6,1/4,5,1")).ids == [name]
    assert summary(path, ignore=[name]).repeated == 3


def test_a_column_of_names_is_refused_until_it_is_ignored(saved):
    path = saved("name,a,y/" + "/".join(f"n{k},{k * k},{k % 2}" for k in range(30)))
    with pytest.raises(GenboundsError, match=r"holds names. List it under `ignore`"):
        summary(path)
    found = summary(path, ignore=["0"])
    assert (found.text[:19], found.cautions) == ("30 rows, 1 features", [])


def test_each_column_may_have_its_divisor(saved):
    path = saved("a,b,y/50,1e6,0/25,3e6,1/100,2e6,1")
    found = read_rows(path, "y", divisor={"a": 50, "1": 1e6})
    assert [x for x, _ in found] == [[0.5, 3], [1, 1], [2, 2]]


@pytest.mark.parametrize("name", ["d.csv.gz", "d.csv.bz2", "d.csv.xz", "d.csv.zip", "d.parquet"])
def test_what_pandas_writes(tmp_path, name):
    (FRAME.to_parquet if name.endswith("parquet") else FRAME.to_csv)(tmp_path / name)
    assert read_rows(tmp_path / name) == FILE_ROWS


def test_arff_with_nominal_digits_and_a_gap(saved):
    head = (
        "% a comment/@relation r/@attribute a numeric/@attribute k {1,2}/@attribute c {u,v}/@data"
    )
    path = saved(f"{head}/0.5,1,u/?,1,u/1.5,2,v/2.5,2,u", "d.arff")
    expected = [([0.5, 1, 0], "u"), ([1.5, 0, 1], "v"), ([2.5, 0, 1], "u")]
    assert read_rows(path, None, missing="drop") == expected


def test_libsvm_with_no_suffix_and_a_narrower_test_file(saved):
    train, test = saved("+1 1:0.5 3:2/-1 2:1", "train"), saved("-1 1:4", "test")
    with pytest.raises(GenboundsError, match="Set `format`"):
        UserFile(path=str(train)).load()
    dataset = UserFile(path=str(train), format="libsvm", test_path=str(test)).load()
    assert dataset.train.x.tolist() == [[0.5, 0, 2], [0, 1, 0]]
    assert (dataset.test.x.tolist(), dataset.class_names) == ([[4, 0, 0]], ["-1", "1"])


@pytest.mark.parametrize("name", ["d.arff", "d.parquet", "d.svm", "d.csv.gz", "d.csv.zip", "d.csv"])
def test_other_bytes_get_a_message(tmp_path, name):
    (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(300))
    with pytest.raises(GenboundsError, match=name):
        read_rows(tmp_path / name)


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", 999)
    for suffix, library in (("gz", gzip), ("bz2", bz2), ("xz", lzma)):
        (tmp_path / f"d.csv.{suffix}").write_bytes(library.compress(bytes(1000)))
    with zipfile.ZipFile(tmp_path / "d.csv.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("d.csv", bytes(1000))
    for path in tmp_path.iterdir():
        with pytest.raises(GenboundsError, match="unpacks to over"):
            read_rows(path)


@pytest.mark.parametrize(
    ("rows", "label"), [("5,1,0/4,4,1/7,1,0/0,1,2/4,1,1", "2"), ("5,?,a/4,4,b/7,1,b/0,1,c", "-1")]
)
def test_nor_is_a_row_that_counts_up_or_has_a_gap(saved, rows, label):
    with pytest.raises(GenboundsError, match="no header"):
        read_rows(saved(rows), label)


@pytest.mark.parametrize(("header", "label"), [(",a,b,y", "-1"), (",0,1,2", "2"), (",a,b,p", "p")])
def test_an_index_and_a_label_that_is_named_after_a_class(saved, header, label):
    found = read_rows(saved(f"{header}/0,1.5,2,p/1,2.5,3,q/2,4.5,7,p"), label)
    assert found == [([1.5, 2], "p"), ([2.5, 3], "q"), ([4.5, 7], "p")]


def test_declared_words_win_over_gaps_and_spelling(saved):
    path = saved("r,k,y/NA,1.0,0/EU,2.0,1/NA,2,1")
    found = read_rows(path, "y", categories={"r": ["NA", "EU"], "k": ["1", "2"]}, missing="drop")
    assert [x for x, _ in found] == [[0, 1, 0, 1], [1, 0, 0, 1], [1, 0, 1, 0]]


@pytest.mark.parametrize(
    ("rows", "settings", "words"),
    [
        ("a,y/5%,0/7%,1/5%,1", {}, "'5%' is not a float32 number"),
        ("a,b,y/1,2,0/3,4,1", {"features": ["a"], "ignore": ["a"]}, "the features must be"),
        ("1,5 2,5 0/2,5 3,5 1", {"header": False}, "comma or space"),
        ('a,y/1,p/2,"q/3,p/5,"p/6,q', {}, "line 3: a quote opens a cell"),
    ],
)
def test_more_that_would_be_misread_silently(saved, rows, settings, words):
    with pytest.raises(GenboundsError, match=words):
        read_rows(saved(rows), "-1", **settings)


def test_typed_numbers_are_not_read_again_as_text(tmp_path):
    columns = {
        "a": [1.234, 2.5, None, 4],
        "k": pd.array([7, 8, 9, 5], "Int64"),
        "y": [0.125, 1] * 2,
    }
    pd.DataFrame(columns).to_parquet(path := tmp_path / "d.parquet")
    with pytest.raises(GenboundsError, match="row 3, column 'a': the value is missing"):
        read_rows(path, "y")
    found = read_rows(path, "y", decimal=",", missing="drop")
    assert found == [([np.float32(1.234), 7], "0.125"), ([2.5, 8], "1"), ([4, 5], "1")]


def test_a_table_that_is_read_in_chunks_is_judged_as_a_whole(saved, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_CELLS", 0)
    monkeypatch.setattr(delimited, "MIN_CHUNK_ROWS", 2)
    rows = "a;hue;y/1.000;red;0///2.000;red;1/3,5;blue;0"
    assert read_rows(saved(rows), "y") == [
        ([3.5, 1, 0], "0"),
        ([1e3, 0, 1], "0"),
        ([2e3, 0, 1], "1"),
    ]
    for last, words in {
        "x;red;1": "row 7, column 'a': 'x' is not",
        "4;5;1": "row 2, column 'hue': 'red' is not",
        "4;red;1;;9": "row 7, column 5: '9' is in a column with no name",
        "4\x005;red;1": "row 7, column 'a': '4.5' is not",
    }.items():
        with pytest.raises(GenboundsError, match=words):
            read_rows(saved(f"{rows}/{last}"), "y")
