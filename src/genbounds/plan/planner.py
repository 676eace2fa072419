"""Adds jobs to a plan. Equal jobs get equal keys, which is how studies share their work."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from genbounds.config.data import Shape
from genbounds.config.load import Loaded
from genbounds.data.limits import check_file_size
from genbounds.errors import GenboundsError
from genbounds.layout import CACHE, cached_path
from genbounds.plan import costs
from genbounds.plan.code import code_digest, digest
from genbounds.plan.files import Contents, code_contents, content_hash, locate
from genbounds.plan.jobs import Cost, Job, Plan, stamp_path
from genbounds.store.atomic import write_text

LONG_STAGES = ("train", "posterior")
"""These always get a cluster job and, under ``device: cuda``, a GPU."""


class Planner:
    def __init__(self, config: Loaded) -> None:
        self._config = config
        options = config.options.model_dump(include={"device", "checkpoint_seconds", "mirrors"})
        self.plan = Plan(str(config.results_dir), options | {"data_dir": str(config.data_dir)})
        self._contents: dict[tuple[str, str | None], Contents] = {}
        self._shapes: dict[str, Shape] = {}

    def add(
        self,
        stage: str,
        label: str,
        settings: Mapping[str, Any],
        inputs: Mapping[str, Job],
        cost: Cost | None = None,
        modules: Mapping[str, str] | None = None,
        files: Mapping[str, Contents] | None = None,
        readable: tuple[str, Sequence[str]] | None = None,
    ) -> Job:
        """``readable`` is a folder and outputs in it; without it, the job writes to the cache."""
        cost, modules, files = cost or Cost(), dict(modules or {}), dict(files or {})
        code = code_digest(stage, tuple(sorted(modules.values())))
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
                settings=dict(settings),
                inputs={name: job.path for name, job in inputs.items()},
                path=path,
                outputs=[Path(folder, name).as_posix() for name in names],
                modules=modules,
                files=files,
                code=code,
                cost=cost,
                device=self._device(stage, cost),
            )
        return self.plan.jobs[path]

    def _device(self, stage: str, cost: Cost) -> str:
        requested = self._config.options.device
        insisted = requested == "cuda" and stage in LONG_STAGES and cost.gpu_seconds is not None
        return requested if insisted or costs.gains_from_gpu(cost) else "cpu"

    def user_file(self, written: str, defining: str | None = None) -> Contents:
        """A data file or, with the name that it is ``defining``, a Python file."""
        if (written, defining) not in self._contents:
            path = locate(written, self._config.folders)
            check_file_size(path)
            contents = (
                code_contents(path, defining) if defining else {str(path): content_hash(path)}
            )
            self._contents[written, defining] = contents
        return self._contents[written, defining]

    def shape_of_file(self, dataset: Job) -> Shape:
        """Reads the file, so that its faults show before any job starts; once for each content."""
        if dataset.key not in self._shapes:
            note = self.plan.resolve(f"{CACHE}/shapes/{dataset.key}.json")
            try:
                shape = Shape(*json.loads(note.read_text()))
            except (OSError, ValueError, TypeError):
                from genbounds.data.userfile import load

                pool = load(dataset.settings["data"] | {"path": next(iter(dataset.files["data"]))})
                inputs, classes = pool.train.x.shape[1], len(pool.class_names)
                shape = Shape(inputs, classes, len(pool.test.y), len(pool.train.y), pool.layout)
                with suppress(GenboundsError):
                    write_text(note, json.dumps(shape))
            self._shapes[dataset.key] = shape
        return self._shapes[dataset.key]
