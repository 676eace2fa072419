"""ARFF, Parquet and LIBSVM files, each through its library."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.core.text import decoded
from genbounds.data.dataset import MAX_NUMBERS
from genbounds.data.formats import content_of
from genbounds.data.sheet import Sheet


@contextmanager
def _reading(paths: Sequence[Path], kind: str) -> Iterator[None]:
    try:
        yield
    except GenboundsError:
        raise
    except ImportError as error:
        raise GenboundsError(f"{kind} needs an extra: pip install 'genbounds[tables]'.") from error
    except Exception as error:  # each library and each kind of damage raises its own
        raise GenboundsError(
            f"{' or '.join(map(str, paths))} cannot be read as {kind} ({type(error).__name__}: "
            f"{error}). Correct it, or set `format` under data."
        ) from error


def _sheet(path: Path, frame: pd.DataFrame, words: Mapping[str, Sequence[str]]) -> Sheet:
    names = [*map(str, frame)]
    frame.index, frame.columns = range(1, len(frame) + 1), range(len(names))
    for column in frame.columns[frame.dtypes == "object"]:  # a list, for one, cannot be hashed
        frame[column] = frame[column].map(str, na_action="ignore")
    return Sheet(path, names, lambda: [frame], words=words)


def read_arff(path: Path) -> Sheet:
    from scipy.io import arff

    with _reading([path], "ARFF"):
        records, attributes = arff.loadarff(io.StringIO(decoded(content_of(path)), newline=None))
    frame = pd.DataFrame(records)
    words = {name: attributes[name][1] for name in frame if attributes[name][0] == "nominal"}
    return _sheet(path, frame.assign(**{k: frame[k].str.decode("ascii") for k in words}), words)


def read_parquet(path: Path) -> Sheet:
    with _reading([path], "Parquet"):
        from pyarrow import parquet

        content = io.BytesIO(content_of(path))
        sizes = parquet.read_metadata(content)
        _check_count(path, sizes.num_rows * sizes.num_columns)
        frame = pd.read_parquet(content)
    return _sheet(path, frame, dict.fromkeys(map(str, frame.select_dtypes("category")), ()))


def read_libsvm(paths: Sequence[Path]) -> list[tuple[Array, Array]]:
    """Read the files together, as one file may lack the last features."""
    with _reading(paths, "LIBSVM"):
        from sklearn.datasets import load_svmlight_files

        texts = [io.BytesIO(decoded(content_of(path)).encode()) for path in paths]
        found = load_svmlight_files(texts, dtype=np.float32)
    parts = list(zip(found[::2], found[1::2], strict=True))
    for path, (x, labels) in zip(paths, parts, strict=True):
        _check_count(path, x.shape[0] * x.shape[1])
        if not (len(labels) and np.isfinite(x.data).all() and np.isfinite(labels).all()):
            raise GenboundsError(f"{path} is empty, or holds a number that is not finite.")
    return [(x.toarray(), labels) for x, labels in parts]


def _check_count(path: Path, numbers: int) -> None:
    if numbers > MAX_NUMBERS:
        raise GenboundsError(f"{path} holds over {MAX_NUMBERS:,} numbers. Use fewer rows.")
