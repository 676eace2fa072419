"""Files whose cells have types, each read by its library."""

import io
import json
import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.core.text import decoded
from genbounds.data.formats import check_count, content_of, reading
from genbounds.data.header import HEADER_WITHIN, Layout, find_header
from genbounds.data.names import position
from genbounds.data.sheet import Sheet

MAX_JSON_BYTES = MAX_XLSX_BYTES = 2**28  # Their cells become Python objects, which are far larger.
ARFF_DATE = re.compile(r"(?im)^(\s*@attribute\s+('.*?'|\".*?\"|\S+)\s+)date\b.*$")


def _is_vector(cell: Any) -> bool:
    is_listed = isinstance(cell, list | np.ndarray) and len(cell) > 0
    return is_listed and np.asarray(np.ravel(np.array(cell, object))[0]).dtype.kind in "biuf"


def _sheet(
    path: Path, frame: pd.DataFrame, words: Mapping[str, Sequence[str]] | None = None
) -> Sheet:
    """The frame's index must hold the numbers by which a message names its rows."""
    names, vectors = [*map(str, frame)], set()
    frame.columns = range(len(names))
    for column in frame.columns[frame.dtypes == "object"]:
        if any(map(_is_vector, frame[column].dropna()[:1])):
            vectors.add(column)
        else:
            frame[column] = frame[column].map(str, na_action="ignore")
    return Sheet(path, names, lambda: [frame], words=words or {}, vectors=vectors)


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(range(1, len(frame) + 1))


def _check_bytes(path: Path, size: int, most: int, kind: str) -> None:
    if size > most:
        raise GenboundsError(
            f"{path} holds over {most // 2**20} MiB, the limit for {kind}. Save it as Parquet or "
            "CSV, or use fewer rows."
        )


def read_arff(path: Path) -> Sheet:
    import arff

    # The library knows no dates, which are of use only as words anyway.
    text = ARFF_DATE.sub(r"\1string", "\n".join(decoded(content_of(path)).splitlines()))
    with reading([path], "ARFF"):
        content = arff.loads(text)
    frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    words = {name: kind for name, kind in content["attributes"] if isinstance(kind, list)}
    return _sheet(path, _numbered(frame), words)


def read_parquet(path: Path) -> Sheet:
    with reading([path], "Parquet"):
        from pyarrow import parquet

        content = io.BytesIO(content_of(path))
        groups = parquet.read_metadata(content).to_dict()["row_groups"]
        check_count(path, sum(k["num_values"] for group in groups for k in group["columns"]))
        frame = pd.read_parquet(content)
    words = dict.fromkeys(map(str, frame.select_dtypes("category")), ())
    return _sheet(path, _numbered(frame), words)


def read_json_lines(path: Path) -> Sheet:
    _check_bytes(path, path.stat().st_size, MAX_JSON_BYTES, "JSON Lines")
    _check_bytes(path, len(content := content_of(path)), MAX_JSON_BYTES, "JSON Lines")
    records = {}
    for number, line in enumerate(io.StringIO(decoded(content), newline=None), start=1):
        if not line.strip():
            continue
        try:
            records[number] = json.loads(line)
        except (ValueError, RecursionError):
            records[number] = None
        if not isinstance(records[number], dict):
            raise GenboundsError(
                f"{path}, line {number} is no JSON object. Give one example on each line, as "
                'to_json(orient="records", lines=True) does.'
            )
    if not records:
        raise GenboundsError(f"{path} is empty.")
    return _sheet(path, pd.DataFrame([*records.values()], index=[*records]))


def _worksheet(path: Path, wanted: str | None) -> pd.DataFrame:
    with reading([path], "xlsx"):
        content = io.BytesIO(content_of(path))
        size = sum(member.file_size for member in zipfile.ZipFile(content).infolist())
        _check_bytes(path, size, MAX_XLSX_BYTES, "an unpacked workbook")
        sheets = pd.read_excel(
            content, None, header=None, dtype=object, keep_default_na=False, na_values=[""]
        )
    if not (names := [name for name, frame in sheets.items() if not frame.empty]):
        raise GenboundsError(f"{path} is empty.")
    if wanted is None and names[1:]:
        listed = ", ".join(map(repr, names))
        raise GenboundsError(f"{path} has the sheets {listed}. Name one as `sheet` under data.")
    return sheets[names[0 if wanted is None else position(path, "sheet", wanted, names)]]


def read_xlsx(path: Path, layout: Layout, sheet: str | None) -> Sheet:
    """A table may stand anywhere on its sheet, and under a title."""
    frame = _numbered(_worksheet(path, sheet))[layout.skip :]
    frame = frame.dropna(how="all").dropna(how="all", axis=1)
    top = frame[:HEADER_WITHIN].map(lambda cell: "" if pd.isna(cell) else str(cell).strip())
    lines = [(line, cells) for line, *cells in top.itertuples()]
    _, (line, names) = find_header(path, {",": lines} if lines else {}, layout)
    return _sheet(
        path, frame.loc[line + 1 :, :].iloc[:, : len(names)].set_axis(names, axis=1).infer_objects()
    )


def read_matrix(path: Path) -> Sheet:
    """Read an ``.npy`` file that has its labels in one of its columns."""
    with reading([path], "npy"):
        values = np.lib.format.open_memmap(path, "r")
    check_count(path, values.size)
    if values.ndim != 2 and not values.dtype.names:
        raise GenboundsError(
            f"{path} has the shape {values.shape}, and so no columns. Set `label` under data to "
            "the .npy file of its labels."
        )
    return _sheet(path, _numbered(pd.DataFrame(np.array(values))))


def read_libsvm(paths: Sequence[Path]) -> list[tuple[Array, Array]]:
    """Read the files together, as one file may lack the last features."""
    with reading(paths, "LIBSVM"):
        from sklearn.datasets import load_svmlight_files

        texts = [io.BytesIO(decoded(content_of(path)).encode()) for path in paths]
        found = load_svmlight_files(texts, dtype=np.float32)
    parts = list(zip(found[::2], found[1::2], strict=True))
    for path, (x, labels) in zip(paths, parts, strict=True):
        check_count(path, x.shape[0] * x.shape[1])
        if not (len(labels) and np.isfinite(x.data).all() and np.isfinite(labels).all()):
            raise GenboundsError(f"{path} is empty, or holds a number that is not finite.")
    return [(x.toarray(), labels) for x, labels in parts]
