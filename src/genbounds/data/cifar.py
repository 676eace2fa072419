"""CIFAR-10, from its binary release or from the Python one that torchvision leaves."""

import hashlib
import io
import pickle
import tarfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from genbounds.core.arrays import Array
from genbounds.data.download import Search

MIRRORS = ("https://www.cs.toronto.edu/~kriz/",)
ARCHIVE = "cifar-10-binary.tar.gz"
PLACES = ("cifar-10-batches-bin", "cifar-10-batches-py", ARCHIVE, "cifar-10-python.tar.gz")
SHA256 = {
    "data_batch_1": "cee916563c9f80d84e3cc88e17fdc0941787f1244f00a67874d45b261883ada5",
    "data_batch_2": "a591ca11fa1708a91ee40f54b3da4784ccd871ecf2137de63f51ada8b3fa57ed",
    "data_batch_3": "bbe8596564c0f86427f876058170b84dac6670ddf06d79402899d93ceea26f67",
    "data_batch_4": "014e562d6e23c72197cc727519169a60359f5eccd8945ad5a09d710285ff4e48",
    "data_batch_5": "755304fc0b379caeae8c14f0dac912fbc7d6cd469eb67a1029a08a39453a9add",
    "test_batch": "8e2eb146ae340b09e24670f29cabc6326dba54da8789dab6768acf480273f65b",
}
"""The checksums of the binary files. A Python batch must give the same records."""
RECORD = 1 + 3 * 32 * 32  # a label, then the red, green and blue planes
MAX_BATCH_BYTES = 2**26

Batches = dict[str, bytes]
"""The content of each file, by its name."""


class _Inert:
    """This stands for whatever a pickle names, so that none of its code runs."""

    def __init__(self, *arguments: Any) -> None:
        self.given = arguments

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.given = state


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return _Inert


def _records(name: str, batches: Batches) -> Array:
    if f"{name}.bin" in batches:
        content = batches[f"{name}.bin"]
    elif name in batches:
        try:
            batch = _DataOnly(io.BytesIO(batches[name]), encoding="bytes").load()
            labels = np.array(batch[b"labels"], np.uint8)
            pixels = np.frombuffer(batch[b"data"].given[-1], np.uint8).reshape(len(labels), -1)
        except Exception as error:  # a damaged pickle may raise any
            raise ValueError(f"{name} is no batch of images") from error
        content = np.column_stack([labels, pixels]).tobytes()
    else:
        raise ValueError(f"{name} is missing")
    if hashlib.sha256(content).hexdigest() != SHA256[name]:
        raise ValueError(f"{name} has the wrong checksum")
    return np.frombuffer(content, np.uint8).reshape(-1, RECORD)


def _arrays(batches: Batches) -> dict[str, Array]:
    *train, test = (_records(name, batches) for name in SHA256)
    parts = {"train": np.vstack(train), "test": test}
    images = {f"{part}/x": records[:, 1:] for part, records in parts.items()}
    return images | {f"{part}/y": records[:, 0] for part, records in parts.items()}


def _from_archive(content: bytes) -> dict[str, Array]:
    batches = {}
    try:
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:gz") as archive:
            for member in archive:
                name = PurePosixPath(member.name)
                if (
                    name.stem in SHA256
                    and member.isfile()
                    and (file := archive.extractfile(member))
                ):
                    batches[name.name] = file.read(MAX_BATCH_BYTES)
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise ValueError("cut short or damaged") from error
    return _arrays(batches)


def _from_disk(path: Path) -> dict[str, Array]:
    if path.is_file():
        return _from_archive(path.read_bytes())
    return _arrays({file.name: file.read_bytes() for file in path.iterdir() if file.stem in SHA256})


def fetch(
    data_dir: Path, mirrors: Sequence[str] | None = None, pause: float = 1.0
) -> dict[str, Array]:
    """Give x and y of ``train`` and ``test``. Any ``mirrors`` replace the official one."""
    search, folder = Search(pause), data_dir / "cifar10"
    paths = [parent / name for parent in (folder, data_dir) for name in PLACES]
    urls = [
        f"{mirror.rstrip('/')}/{ARCHIVE}" for mirror in (MIRRORS if mirrors is None else mirrors)
    ]
    arrays = search.on_disk([path for path in paths if path.exists()], _from_disk)
    if (arrays := arrays or search.download(urls, _from_archive, folder / ARCHIVE)) is None:
        remedy = f"Put one of these in {data_dir}, or set data_dir: {', '.join(PLACES)}."
        raise search.failure("cifar10", remedy)
    return arrays
