"""Adds jobs to a plan. Equal jobs get equal keys, which is how studies share their work."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from genbounds.core.arrays import Shape
from genbounds.core.atomic import write_text
from genbounds.core.errors import GenboundsError
from genbounds.core.hub import model_files
from genbounds.data.summary import Summary, summarised
from genbounds.data.user_file import UserFile
from genbounds.networks.weight_paths import weight_paths
from genbounds.pipeline import costs
from genbounds.pipeline.files import Contents, check_file_size, code_contents, content_hash, locate
from genbounds.pipeline.jobs import Cost, Job, Plan, stamp_path
from genbounds.pipeline.logic import ANY_KIND, digest, module_digest, revision
from genbounds.pipeline.trials import Trials
from genbounds.store.layout import CACHE, cached_path

LONG_STAGES = ("train", "posterior")
"""These always get a cluster job and, under ``device: cuda``, a GPU."""


class DataSize(NamedTuple):
    shape: Shape
    """Of one input."""
    classes: int
    """There are none where the labels are real targets."""
    test_size: int
    pool_size: int | None = None
    """How many training examples there are; a synthetic data set has no end."""
    class_names: Sequence[str] = ()
    """A user's file names its classes. Others go by their numbers."""
    rows_per_draw: float = 1.0
    """With groups, the sizes above count those, and one has so many rows on average."""
    largest_group: int = 1
    text_length: int = 0
    """If the inputs are texts, one has about so many letters."""
    vocabulary: int = 0
    """If the inputs are tokens, there are so many different ones."""
    dtype: str = ""
    """If the inputs are whole numbers, the user's file has them in this type."""

    @property
    def inputs(self) -> int:
        return math.prod(self.shape)


class Readable(NamedTuple):
    """Outputs with names for people, in place of a file in the cache."""

    folder: str
    names: Sequence[str]


class Planner:
    def __init__(self, plan: Plan, folders: Sequence[Path]) -> None:
        """``folders`` are where a user's files are looked for."""
        self.plan, self._folders = plan, folders
        self._contents: dict[tuple[str, str | None], Contents] = {}
        self._read: dict[str, tuple[DataSize, Summary]] = {}
        self.trials = Trials(plan.resolve(f"{CACHE}/shapes"), plan.watched)

    def add(
        self,
        stage: str,
        label: str,
        settings: dict[str, Any],
        inputs: Mapping[str, Job],
        cost: Cost | None = None,
        *,
        kind: str = ANY_KIND,
        files: Mapping[str, Contents] | None = None,
        modules: tuple[str, ...] = (),
        readable: Readable | None = None,
    ) -> Job:
        """``settings`` are in their hashed form. The arguments are as in ``Job``."""
        cost, files, code = cost or Cost(), dict(files or {}), revision(stage, kind, modules)
        input_keys = {name: job.key for name, job in inputs.items()}
        contents = {role: list(hashes.values()) for role, hashes in files.items()}
        key = digest([stage, settings, input_keys, contents, code, readable])
        folder, names = readable or ("", ())
        path = stamp_path(folder, stage, key) if readable else cached_path(stage, key)
        if path not in self.plan.jobs:
            self.plan.jobs[path] = Job(
                stage=stage,
                key=key,
                label=label,
                settings=settings,
                inputs={name: job.path for name, job in inputs.items()},
                path=path,
                outputs=[Path(folder, name).as_posix() for name in names],
                files=files,
                kind=kind,
                modules=modules,
                code=code,
                cost=cost,
                device=self._device(stage, cost),
            )
        return self.plan.jobs[path]

    def _device(self, stage: str, cost: Cost) -> str:
        requested = self.plan.options.device
        insisted = requested == "cuda" and stage in LONG_STAGES and cost.gpu_seconds is not None
        return requested if insisted or costs.gains_from_gpu(cost) else "cpu"

    def user_file(self, written: str, defining: str | None = None) -> tuple[str, Contents]:
        """Where a data file lies or, with the name that it is ``defining``, a Python file."""
        if (written, defining) not in self._contents:
            path = locate(written, self._folders, or_folder=not defining)
            check_file_size(path)
            contents = (
                code_contents(path, defining) if defining else {str(path): content_hash(path)}
            )
            self._contents[written, defining] = contents
        contents = self._contents[written, defining]
        return next(iter(contents)), contents

    def weights_file(self, written: str) -> tuple[str, Contents]:
        """As a data file, but of any size, and with any shards."""
        if (key := (written, "as weights")) not in self._contents:
            files = weight_paths(locate(written, self._folders, or_folder=True))
            self._contents[key] = {str(file): content_hash(file) for file in files}
        return next(iter(self._contents[key])), self._contents[key]

    def pretrained(self, model: str, revision: str | None, patterns: Sequence[str]) -> Contents:
        """The files of a pretrained model, which is a folder or else a name on the hub."""
        if (key := (model, f"{revision} {patterns}")) not in self._contents:
            places = (folder / Path(model).expanduser() for folder in self._folders)
            files = model_files(model, next(filter(Path.is_dir, places), None), revision, patterns)
            self._contents[key] = {str(file): content_hash(file) for file in files}
        return self._contents[key]

    def read_file(self, source: UserFile, key: str) -> tuple[DataSize, Summary]:
        """Reads the file, so that its faults show before any job starts; once for each key."""
        if key not in self._read:
            name = digest([key, module_digest(Summary.__module__)])
            note = self.plan.resolve(f"{CACHE}/shapes/{name}.json")
            try:
                found = msgspec.json.decode(note.read_bytes(), type=tuple[DataSize, Summary])
            except (OSError, msgspec.DecodeError):
                dataset, summary = summarised(source)
                assert dataset.train is not None
                names, train, test = dataset.class_names, dataset.train, dataset.test
                counts, groups = (len(names), test.draws, train.draws), summary.largest_group
                size = DataSize(test.shape, *counts, names, len(train.y) / train.draws, groups)
                texts = dataset.texts[0] if dataset.texts else []
                length = math.ceil(sum(map(len, texts)) / max(1, len(texts)))
                size = size._replace(text_length=length, vocabulary=summary.vocabulary)
                found = size._replace(dtype=summary.dtype), summary
                with suppress(GenboundsError):
                    write_text(note, msgspec.json.encode(found).decode())
            self._read[key] = found
        return self._read[key]
