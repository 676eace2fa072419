"""Find checkpoints in a folder or by a pattern, as Lightning, the Trainer or a script leaves them.

Files that differ only from a number of epochs or steps onward are one run over time.
"""

import glob
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from genbounds.core.errors import GenboundsError
from genbounds.networks.weight_paths import main_file
from genbounds.pipeline.settings.manifest import Entry, value_of

SUFFIXES = (".ckpt", ".pt", ".pth", ".safetensors")
MAX_PATHS, MAX_CHECKPOINTS = 1_000_000, 10_000
TIME = re.compile(r"(?<![a-z])(epoch|step|checkpoint|ckpt|iter)[=_-]?(\d+)", re.IGNORECASE)
NOT_WEIGHTS = re.compile(r"optim\w*|scheduler|scaler|rng_state\w*")
INITIAL = re.compile(r"(.*?)[_-]?(?<![a-z])init(ial)?(?:[_-]\w+)?", re.IGNORECASE)
FINAL = re.compile(r"[_-]?(?<![a-z])(last|final|best)$", re.IGNORECASE)


@dataclass
class _Run:
    name: Path
    timed: dict[float, Path] = field(default_factory=dict)
    initial: Path | None = None
    last: Path | None = None


def _checkpoints(pattern: str, root: Path) -> list[Path]:
    """A model's folder is one checkpoint, whatever else it holds."""
    matches = glob.iglob(pattern, root_dir=root, recursive=True)  # noqa: PTH207
    paths = [root / name for name in islice(matches, MAX_PATHS + 1)]
    found = {
        path if path.is_dir() or not main_file(path.parent) else path.parent
        for path in paths
        if (main_file(path) if path.is_dir() else path.suffix.lower() in SUFFIXES)
        and not NOT_WEIGHTS.fullmatch(path.stem)
    }
    if len(paths) > MAX_PATHS or len(found) > MAX_CHECKPOINTS:
        raise GenboundsError(f"{root / pattern} has over {MAX_CHECKPOINTS:,} files. Name fewer.")
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda k: k[0].zfill(12), str(path)))


def _time(path: Path, by_steps: bool) -> float:
    """Count the epochs that are done or, where no name tells them apart, the steps."""
    times = {unit.lower(): int(number) for unit, number in TIME.findall(path.name)}
    epoch = times.pop("epoch", None)
    if epoch is not None and not (by_steps and times):
        return epoch + ("epoch=" in path.name)  # Lightning's epoch 0 is the first that is done.
    with suppress(OSError, ValueError, KeyError, TypeError):
        epochs = round(json.loads((path / "trainer_state.json").read_bytes())["epoch"], 4)
        return int(epochs) if epochs == int(epochs) else float(epochs)
    return next(iter(times.values()))


def _runs(paths: Sequence[Path]) -> Iterator[_Run]:
    lines: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for path in paths:
        if time := TIME.search(path.name):
            lines[path.parent, path.name[: time.start()].rstrip("_-.")].append(path)
    runs = {}
    for (folder, stem), line in lines.items():
        by_steps = len({_time(path, False) for path in line}) < len(line)
        run = runs[folder, stem] = _Run(
            folder / stem, {_time(path, by_steps): path for path in line}
        )
        if len(run.timed) < len(line):
            raise GenboundsError(
                f"Some files like {line[0]} have the same epoch, and so may be different runs. "
                "Give each run its own folder, or list them in a manifest."
            )
        if 0 in run.timed and "epoch" not in run.timed[0].name.lower():
            run.initial = run.timed.pop(0) if run.timed.keys() != {0} else None
        elif 0 in run.timed:  # The script counts its epochs from 0.
            run.timed = {epoch + 1: path for epoch, path in run.timed.items()}
    in_folder: dict[Path, list[_Run]] = defaultdict(list)
    for (folder, _), run in runs.items():
        in_folder[folder].append(run)
    others = [path for path in paths if not TIME.search(path.name)]
    for path in (path for path in others if not INITIAL.fullmatch(path.stem)):
        # Lightning's last.ckpt is a copy. Any other file may be the model that matters most.
        if not (path.name == "last.ckpt" and in_folder[path.parent]):
            run = runs[path, path.name] = _Run(path, last=path)
            in_folder[path.parent].append(run)
            in_folder[path].append(run)
    for path in sorted(others, key=lambda path: len(path.stem)):  # A run's own name comes last.
        if named := INITIAL.fullmatch(path.stem):
            beside = in_folder[path.parent]
            stems = [FINAL.sub("", run.name.name if run.timed else run.name.stem) for run in beside]
            for run, stem in zip(beside, stems, strict=True):
                run.initial = path if named[1] in (stem, "") else run.initial
    return iter(runs.values())


def _hyperparameters(run: _Run) -> dict[str, Any]:
    """Lightning keeps them beside its folder of checkpoints. Their values are read as text."""
    for folder in (run.name, run.name.parent, run.name.parent.parent):
        with suppress(OSError, yaml.YAMLError, AttributeError):
            listed = yaml.load((folder / "hparams.yaml").read_bytes(), yaml.BaseLoader).items()
            return {name: value_of(text) for name, text in listed if isinstance(text, str)}
    return {}


def _entry(number: int, run: _Run, root: Path) -> Entry:
    earlier = {epoch: str(path) for epoch, path in sorted(run.timed.items())}
    epoch = max(earlier, default=None)
    final = str(run.last) if epoch is None else earlier.pop(epoch)
    told = f"The run that ends in {os.path.relpath(final, root)}"
    told += f", after {len(earlier):,} earlier checkpoints," if earlier else ""
    initial = str(run.initial) if run.initial else None
    return Entry(number, final, initial, None, None, _hyperparameters(run), epoch, earlier, told)


def find_checkpoints(written: str, folders: Sequence[Path]) -> list[Entry]:
    """Look from the first of ``folders`` that has any."""
    written = str(Path(written).expanduser())
    for root in folders:
        is_folder = (root / written).is_dir()
        pattern = f"{glob.escape(written)}/**" if is_folder else written
        if runs := [*_runs(_checkpoints(pattern, root))]:
            break
    else:
        raise GenboundsError(f"there is no checkpoint in {written}. Correct the path.")
    entries = [_entry(number, run, root) for number, run in enumerate(runs, start=1)]
    names = {name: None for entry in entries for name in entry.settings if name != "seed"}
    varied = [name for name in names if len({repr(k.settings.get(name)) for k in entries}) > 1]
    return [replace(k, settings={name: k.settings.get(name) for name in varied}) for k in entries]
