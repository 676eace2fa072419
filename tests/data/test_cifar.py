import hashlib
import io
import os
import pickle
import tarfile
from pathlib import Path

import numpy as np
import pytest

from genbounds.core.errors import GenboundsError
from genbounds.data import cifar

RECORDS = {
    name: np.random.default_rng(number).integers(10, size=(2, 3073), dtype=np.uint8)
    for number, name in enumerate(cifar.SHA256)
}


@pytest.fixture
def toy(monkeypatch):
    sums = {
        name: hashlib.sha256(records.tobytes()).hexdigest() for name, records in RECORDS.items()
    }
    monkeypatch.setattr(cifar, "SHA256", sums)


def assert_toy(arrays):
    np.testing.assert_array_equal(arrays["test/x"], RECORDS["test_batch"][:, 1:])
    np.testing.assert_array_equal(arrays["train/y"][2:4], RECORDS["data_batch_2"][:, 0])


def test_the_folder_that_torchvision_leaves_is_read_and_checked(toy, tmp_path):
    (folder := tmp_path / "cifar-10-batches-py").mkdir()
    for name, records in RECORDS.items():
        batch = {b"labels": records[:, 0].tolist(), b"data": records[:, 1:].copy()}
        (folder / name).write_bytes(pickle.dumps(batch, protocol=3))
    assert_toy(cifar.fetch(tmp_path, []))
    (folder / "data_batch_3").write_bytes((folder / "test_batch").read_bytes())
    with pytest.raises(GenboundsError, match="data_batch_3 has the wrong checksum"):
        cifar.fetch(tmp_path, [])


def test_the_binary_release_is_downloaded_and_kept(toy, tmp_path):
    with tarfile.open(tmp_path / cifar.ARCHIVE, "w:gz") as archive:
        for name, records in RECORDS.items():
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}.bin")
            member.size = records.size
            archive.addfile(member, io.BytesIO(records.tobytes()))
    assert_toy(cifar.fetch(tmp_path / "data", [tmp_path.as_uri()]))
    assert_toy(cifar.fetch(tmp_path / "data", []))


def test_the_real_cifar10_has_even_classes():
    folder = Path(os.environ.get("GENBOUNDS_DATA_DIR", "."))
    if not any((folder / place).exists() for place in cifar.PLACES):
        pytest.skip("CIFAR-10 is not in GENBOUNDS_DATA_DIR")
    assert np.bincount(cifar.fetch(folder, [])["train/y"]).tolist() == [5000] * 10
