"""JSON Lines, workbooks, arrays and folders of images, as people save them."""

import gzip
import json
import zipfile
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from library_support import FILE_LABELS, FILE_ROWS, FILE_X, read_rows
from PIL import Image
from scipy.io import savemat

from genbounds.core.errors import GenboundsError
from genbounds.data import formats, image_folder, library_formats
from genbounds.data.user_file import UserFile

FRAME = pd.DataFrame({"a": FILE_X[:, 0], "b": FILE_X[:, 1], "Saison": FILE_LABELS})
LINES = FRAME.to_json(orient="records", lines=True, force_ascii=False)
NUMBERS = np.array([label == "été" for label in FILE_LABELS], int)
NUMBERED_ROWS = sorted(zip(FILE_X.tolist(), map(str, NUMBERS), strict=True))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\n\n"])
def test_json_lines(encoding, end):
    Path("t.jsonl").write_bytes(content := LINES.replace("\n", end).encode(encoding))
    Path("T.JSONL.gz").write_bytes(gzip.compress(content))
    assert read_rows("t.jsonl") == read_rows("T.JSONL.gz") == FILE_ROWS


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (LINES[:-9], "line 5 is no JSON object"),
        (json.dumps(FRAME.to_dict("records"), indent=1), "line 1 is no JSON object"),
        (LINES + '{"a": 1, "Saison": "été"}', "row 6.*'b'"),
        ("\n", "is empty"),
    ],
)
def test_faulty_json_lines(text, words):
    Path("t.jsonl").write_text(text)
    with pytest.raises(GenboundsError, match=words):
        read_rows("t.jsonl")


def test_a_workbook_with_a_title_an_offset_and_an_empty_sheet():
    FRAME.to_excel("t.xlsx", startrow=3, startcol=2, index=False)
    book = openpyxl.load_workbook("t.xlsx")
    book.active["A1"], book.active["H40"] = "Mesures de 2024", None
    book.active["C5"] = "1.5"  # A spreadsheet may hold a number as text.
    book.create_sheet("Sheet2")
    book.save("t.xlsx")
    assert read_rows("t.xlsx") == FILE_ROWS


def test_a_workbook_with_an_index_or_with_no_header():
    FRAME.to_excel("index.xlsx")
    FRAME.to_excel("bare.xlsx", index=False, header=False)
    assert read_rows("index.xlsx") == read_rows("bare.xlsx", "-1", header=False) == FILE_ROWS
    with pytest.raises(GenboundsError, match="header: false"):
        read_rows("bare.xlsx", "-1")


def test_one_of_several_sheets_must_be_named():
    with pd.ExcelWriter("t.xlsx") as book:
        FRAME[:2].to_excel(book, sheet_name="Notes", index=False)
        FRAME.to_excel(book, sheet_name="Data", index=False)
    with pytest.raises(GenboundsError, match=r"'Notes', 'Data'. Name one as `sheet`"):
        read_rows("t.xlsx")
    assert read_rows("t.xlsx", sheet="Data") == FILE_ROWS


def test_npy_with_its_labels_in_a_column_or_in_another_file():
    np.save("both.npy", np.column_stack([FILE_X, NUMBERS]))
    np.save("x.npy", np.asfortranarray(FILE_X.astype(">f8")))
    np.save("y.npy", FILE_LABELS)
    assert read_rows("both.npy", "-1") == NUMBERED_ROWS
    assert read_rows("x.npy", "y.npy", beside={"y.npy": "y.npy"}) == FILE_ROWS


@pytest.mark.parametrize("as_stored", ["row", "column"])
def test_mat(as_stored):
    savemat("t.mat", {"X": FILE_X, "y": NUMBERS}, oned_as=as_stored)
    savemat("cells.mat", {"X": FILE_X, "y": np.array(FILE_LABELS, object)}, oned_as=as_stored)
    assert read_rows("t.mat", "y") == NUMBERED_ROWS
    assert read_rows("cells.mat", "y") == FILE_ROWS


def test_mat_in_the_hdf5_form_is_not_read_transposed():
    with h5py.File("t.mat", "w", userblock_size=512) as file:
        file["X"], file["y"] = FILE_X.T, NUMBERS[None].astype(float)
    with Path("t.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert read_rows("t.mat", "y") == NUMBERED_ROWS


@pytest.mark.parametrize("name", ["t.xlsx", "t.npy", "t.mat"])
def test_a_damaged_file_is_named(name):
    Path(name).write_text(FRAME.to_csv())
    with pytest.raises(GenboundsError, match=name):
        read_rows(name)


def test_pickled_objects_are_never_loaded():
    np.save("t.npy", FRAME.to_numpy())
    with pytest.raises(GenboundsError, match=r"t.npy cannot be read"):
        read_rows("t.npy", "-1")


def test_files_beyond_their_limits_are_refused_unread(monkeypatch):
    """None of these could be parsed, so each message comes from a size alone."""
    monkeypatch.setattr(library_formats, "MAX_XLSX_BYTES", 2**20)
    with zipfile.ZipFile("t.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("sheet", bytes(2**20 + 1))
    with Path("t.jsonl").open("wb") as file:
        file.truncate(library_formats.MAX_JSON_BYTES + 1)
    np.lib.format.open_memmap("t.npy", "w+", np.uint8, (formats.MAX_NUMBERS // 2 + 1, 2))
    for name in ("t.xlsx", "t.jsonl", "t.npy"):
        with pytest.raises(GenboundsError, match=f"{name} holds over"):
            read_rows(name, "-1")


def save(path, pixels, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels)).save(path, **options)


def images(**settings):
    dataset = UserFile(path="photos", test_fraction=0.3, **settings).load()
    x, y = map(
        np.concatenate, zip(*map(dataset.scaled, (dataset.train, dataset.test)), strict=True)
    )
    return {dataset.class_names[k]: (255 * image).round() for k, image in zip(y, x, strict=True)}


def test_a_folder_of_images_looks_as_in_a_viewer():
    grey, upright = np.arange(6, dtype=np.uint8).reshape(2, 3) * 40, Image.Exif()
    upright[0x0112] = 6  # The camera was turned clockwise.
    save("photos/grey/a.PNG", grey)
    save("photos/colour/day 1/a.bmp", np.dstack([grey] * 3))
    save("photos/deep/a.tif", grey.astype(np.uint16) * 257)
    save("photos/turned/a.png", np.rot90(grey), exif=upright)
    save("photos/clear/a.png", np.zeros((2, 3, 4), np.uint8))
    for stray in ("grey/Thumbs.db", "grey/._a.PNG", ".DS_Store", "README.txt"):
        Path("photos", stray).write_text("not an image")
    found = images()
    assert (found.pop("clear") == 255).all()
    assert sorted(found) == ["colour", "deep", "grey", "turned"]
    for image in found.values():
        np.testing.assert_array_equal(image.reshape(3, 2, 3), [grey] * 3)


def test_faults_in_a_folder_of_images(monkeypatch):
    for name, side in {"10": 4, "2": 4, "3": 6}.items():
        save(f"photos/{name}/a.png", np.full((side, side), int(name), np.uint8))
    with pytest.raises(GenboundsError, match=r"has another size.*Set `shape`"):
        images()
    assert {k: v.tolist() for k, v in images(resized=[1, 1, 1]).items()} == {
        name: [[[int(name)]]] for name in ("10", "2", "3")
    }
    Path("photos/2/b.jpg").write_text("<html>")
    with pytest.raises(GenboundsError, match=r"b\.jpg cannot be read as an image"):
        images()
    monkeypatch.setattr(image_folder, "MAX_IMAGES", 3)
    with pytest.raises(GenboundsError, match="holds over 3 images"):
        images()


def test_a_folder_of_splits_is_not_read_as_two_classes():
    for split in ("train", "test"):
        save(f"photos/{split}/cat/a.png", np.zeros((2, 2), np.uint8))
    with pytest.raises(GenboundsError, match="`path` and `test_path`"):
        images()
