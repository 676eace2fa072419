"""Files that are damaged, foreign, older or newer, and a full disk."""

import errno
import os
import re

import h5py
import numpy as np
import pytest

from genbounds.core.errors import GenboundsError
from genbounds.store import hdf5
from genbounds.store.resume import ResumeFile

VALUES = np.arange(5000.0)
BLAME = re.compile("delete|damaged|truncated", re.IGNORECASE)


@pytest.fixture
def path(tmp_path):
    hdf5.write(tmp_path / "k.h5", {"group": {"values": VALUES}}, {"key": "k"})
    return tmp_path / "k.h5"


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


def refusal(path, change):
    np.testing.assert_array_equal(hdf5.Stored(path).group("group")["values"], VALUES)
    np.testing.assert_equal(ResumeFile(path).load(), {"group": {"values": VALUES}})
    change(path)
    assert ResumeFile(path).load() is None
    with pytest.raises(GenboundsError, match=rf"{path}: ") as caught:
        hdf5.Stored(path).group("group")
    return str(caught.value).replace(str(path), "")


@pytest.mark.parametrize("damage", [truncate, flip_a_bit])
def test_a_damaged_file_is_named_and_yields_no_number(path, damage):
    assert "Delete it and run again" in refusal(path, damage)


@pytest.mark.parametrize("swap", [write_foreign, swap_for_another_job])
def test_a_foreign_file_yields_no_number_and_is_not_to_be_deleted(path, swap):
    message = refusal(path, swap)
    assert "Move it out" in message
    assert not BLAME.search(message)


@pytest.mark.parametrize("read", ["array", "group", "names", "json", "attribute"])
@pytest.mark.parametrize("name", ["newer", "group/newer", "newer/values"])
def test_a_name_that_an_older_file_lacks_is_no_damage(path, read, name):
    with pytest.raises(hdf5.MissingName, match=f"has no '{name}'. Keep the file") as caught:
        getattr(hdf5.Stored(path), read)(name)
    assert not BLAME.search(str(caught.value).replace(str(path), ""))


def test_a_file_that_the_system_will_not_read_is_no_damage(path, monkeypatch):
    def forbidden(*arguments, **options):
        raise OSError(errno.EACCES, "Unable to open file")

    monkeypatch.setattr(h5py, "File", forbidden)
    with pytest.raises(GenboundsError) as caught:
        hdf5.Stored(path).group("group")
    assert str(caught.value) == f"Cannot read {path}: Permission denied."


def test_a_newer_format_asks_for_an_upgrade(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = hdf5.FORMAT_VERSION + 1
    with pytest.raises(GenboundsError, match="Upgrade") as caught:
        hdf5.Stored(path).group("group")
    assert not BLAME.search(str(caught.value).replace(str(path), ""))


def test_a_full_disk_keeps_the_old_file_and_leaves_no_part(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(GenboundsError, match=rf"{path}: No space.*Free some space"):
        hdf5.write(path, {}, {})
    assert list(path.parent.iterdir()) == [path]
    assert hdf5.Stored(path).attribute("key") == "k"


def test_a_slash_in_a_weights_name_and_another_handle_on_the_file_do_no_harm(tmp_path):
    weights = {"heads.a/b.weight": np.ones(3), "heads.a": np.zeros(2)}
    (file := hdf5.Stored(tmp_path / "key.h5")).write({"final": weights}, {}, {})
    with h5py.File(file.path):
        np.testing.assert_equal(file.group("final"), weights)
