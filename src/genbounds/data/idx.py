"""MNIST and Fashion-MNIST: what their IDX files are called, where they are and how to read them."""

import gzip
import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from genbounds.core.arrays import Array
from genbounds.data.download import Search

FILES = {
    "train/x": "train-images-idx3-ubyte",
    "train/y": "train-labels-idx1-ubyte",
    "test/x": "t10k-images-idx3-ubyte",
    "test/y": "t10k-labels-idx1-ubyte",
}


@dataclass(frozen=True)
class Release:
    name: str
    torchvision_folder: str
    mirrors: tuple[str, ...]
    sha256: tuple[str, ...]
    """The checksums of the decompressed bytes, in the order of ``FILES``."""


MNIST = Release(
    "mnist",
    "MNIST",
    (
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "https://storage.googleapis.com/cvdf-datasets/mnist/",
        "https://raw.githubusercontent.com/fgnt/mnist/master/",
    ),
    (
        "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
        "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
        "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
        "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
    ),
)
FASHION_MNIST = Release(
    "fashion-mnist",
    "FashionMNIST",
    (
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
    ),
    (
        "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
        "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
        "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
        "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
    ),
)


def candidates(release: Release, data_dir: Path, file: str) -> list[Path]:
    """Find the copies of a file under all its usual names, which its checksum makes safe."""
    theirs = data_dir / release.torchvision_folder
    folders = [data_dir / release.name, theirs / "raw", theirs, data_dir]
    folders += [data_dir / release.name / "raw"]
    names = [f"{name}{end}" for name in (file, file.replace("-idx", ".idx")) for end in (".gz", "")]
    names += [f"{file}/{name}" for name in names]  # as unpacking on Windows leaves them
    return [path for folder in folders for name in names if (path := folder / name).is_file()]


def verified(content: bytes, sha256: str) -> bytes:
    """Give the decompressed bytes, or raise ValueError unless they are the expected ones."""
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.decompress(content)
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError("cut short or damaged") from error
    if hashlib.sha256(content).hexdigest() != sha256:
        raise ValueError("wrong checksum")
    return content


def parse(content: bytes) -> Array:
    """Read labels as a vector, or images as one flat row each."""
    axes = content[3]
    count = int.from_bytes(content[4:8], "big")
    values = np.frombuffer(content, np.uint8, offset=4 + 4 * axes)
    return values if axes == 1 else values.reshape(count, -1)


def _read(path: Path, sha256: str) -> bytes:
    return verified(path.read_bytes(), sha256)


def fetch(
    release: Release, data_dir: Path, mirrors: Sequence[str] | None = None, pause: float = 1.0
) -> dict[str, Array]:
    """Give the arrays under the keys of ``FILES``. Any ``mirrors`` replace the release's own."""
    mirrors, folder = release.mirrors if mirrors is None else mirrors, data_dir / release.name
    arrays = {}
    for (part, file), sha256 in zip(FILES.items(), release.sha256, strict=True):
        search, urls = Search(pause), [f"{mirror.rstrip('/')}/{file}.gz" for mirror in mirrors]
        content = search.on_disk(candidates(release, data_dir, file), partial(_read, sha256=sha256))
        content = content or search.download(
            urls, partial(verified, sha256=sha256), folder / f"{file}.gz"
        )
        if content is None:
            raise search.failure(
                f"{file} of {release.name}",
                f"Put these files, gzipped or not, in {folder}, or set data_dir to a folder that "
                f"holds {release.name}/: {', '.join(FILES.values())}.",
            )
        arrays[part] = parse(content)
    return arrays
