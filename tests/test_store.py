import errno
import os

import h5py
import numpy as np
import pytest

from genbounds.core.errors import GenboundsError
from genbounds.store import hdf5
from genbounds.store.resume import Resume

VALUES = np.arange(5000.0)


@pytest.fixture
def path(tmp_path):
    hdf5.write(tmp_path / "f.h5", {"group": {"values": VALUES}}, {"key": "k"})
    return tmp_path / "f.h5"


def truncate(path):
    path.write_bytes(path.read_bytes()[:-100])


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[content.index(VALUES[1000:1002].tobytes())] ^= 1
    path.write_bytes(content)


def write_foreign(path):
    with h5py.File(path, "w") as file:
        file["group/values"] = VALUES


def swap_for_another_job(path):
    hdf5.write(path, {"group": {"values": VALUES}}, {"key": "other"})


@pytest.mark.parametrize("damage", [truncate, flip_a_bit, write_foreign, swap_for_another_job])
def test_a_bad_file_is_named_and_yields_no_number(path, damage):
    np.testing.assert_array_equal(hdf5.Stored(path, "k").group("group")["values"], VALUES)
    damage(path)
    with pytest.raises(GenboundsError, match=rf"{path}: .*Delete it and run again"):
        hdf5.Stored(path, "k").group("group")
    assert Resume(path, "k").load("group") is None


def test_a_newer_format_asks_for_an_upgrade(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = hdf5.FORMAT_VERSION + 1
    with pytest.raises(GenboundsError, match="Upgrade"):
        hdf5.Stored(path).group("group")


def test_a_full_disk_keeps_the_old_file_and_leaves_no_part(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(GenboundsError, match=rf"{path}: No space.*Free some space"):
        hdf5.write(path, {}, {})
    assert list(path.parent.iterdir()) == [path]
    assert hdf5.Stored(path).attribute("key") == "k"
