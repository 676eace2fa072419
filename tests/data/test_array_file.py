import h5py
import numpy as np
import pytest
from library_support import FILE_LABELS, FILE_ROWS, FILE_X, read_rows

from genbounds.core.errors import GenboundsError


def test_arrays_give_the_tables_result(tmp_path):
    np.savez_compressed(tmp_path / "d.npz", x=FILE_X.reshape(5, 1, 2), saison=FILE_LABELS)
    with h5py.File(tmp_path / "d.h5", "w") as file:
        file["group/x"], file["Saison"] = FILE_X, FILE_LABELS
    assert read_rows(tmp_path / "d.npz") == read_rows(tmp_path / "d.h5") == FILE_ROWS


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"x": FILE_X, "Saison": np.array(FILE_LABELS, object)}, "needs a pickle"),
        ({"x": np.where(FILE_X == 4, np.nan, FILE_X), "Saison": FILE_LABELS}, "row 2, column 1"),
        ({"x": FILE_X[:4], "Saison": FILE_LABELS}, "one row for each of the 5 labels"),
        ({"x": FILE_X, "z": FILE_X, "Saison": FILE_LABELS}, "say which arrays"),
        ({"x": FILE_X, "Saison": np.eye(5)}, "one-hot"),
    ],
)
def test_a_fault_in_arrays_is_named(tmp_path, arrays, words):
    np.savez(tmp_path / "d.npz", **arrays)
    with pytest.raises(GenboundsError, match=words):
        read_rows(tmp_path / "d.npz")


def test_a_link_to_another_file_is_refused(tmp_path):
    with h5py.File(tmp_path / "d.h5", "w") as file:
        file["x"], file["Saison"] = FILE_X, h5py.ExternalLink("other.h5", "y")
    with pytest.raises(GenboundsError, match="Saison is stored in another file"):
        read_rows(tmp_path / "d.h5")


def test_every_close_name_is_offered(tmp_path):
    np.savez(tmp_path / "d.npz", x=FILE_X, test_saison=FILE_LABELS, train_saison=FILE_LABELS)
    with pytest.raises(GenboundsError, match="'test_saison' or 'train_saison'"):
        read_rows(tmp_path / "d.npz", label="saison")
