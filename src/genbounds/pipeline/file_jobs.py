"""The job that reads a user's own data, and the questions that are asked before it starts."""

import math
from pathlib import Path
from typing import NamedTuple

from genbounds.core.hub import TOKENIZER
from genbounds.data.file_rows import is_npy
from genbounds.data.summary import Summary
from genbounds.data.tokens import BYTES
from genbounds.data.user_file import UserFile
from genbounds.networks.text_models import Transformers
from genbounds.pipeline import costs
from genbounds.pipeline.job_maker import JobMaker, Part
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.keys import hashed_form
from genbounds.pipeline.planner import DataSize
from genbounds.pipeline.settings.study import Experiment

MAX_COLOURS = 4
FOLDER_BYTES = 2**27  # Resources assume so many for a folder of images.


class PlannedData(NamedTuple):
    part: Part
    job: Job
    size: DataSize
    has_unlisted_words: bool = False


def _files_beside(maker: JobMaker, study: Experiment, data: UserFile) -> list[Part]:
    parts = []
    for key in ("test_path", "label", "test_label", "groups"):
        if (written := getattr(data, key)) and (key == "test_path" or is_npy(written)):
            with maker.about(f"data.{key}"):
                contents = maker.planner.user_file(written)[1]
            parts.append(Part("test data" if key == "test_path" else written, {}, contents))
    model, name, revision = study.model, data.tokenizer or BYTES, None
    if isinstance(model, Transformers) and not data.tokenizer:
        name, revision = model.model, model.revision
    if study.tokens and name != BYTES:
        with maker.about("data.tokenizer"):
            parts.append(
                Part("tokenizer", {}, maker.planner.pretrained(name, revision, [TOKENIZER]))
            )
    return parts


def plan_file(
    maker: JobMaker, study: Experiment, data: UserFile, takes_images: bool
) -> PlannedData:
    with maker.about("data.path"):
        path, contents = maker.planner.user_file(data.path)
    others, is_folder = _files_beside(maker, study, data), Path(path).is_dir()
    beside = {part.role: next(iter(part.files or ())) for part in others}
    source = data.planned(
        path=path,
        test_path=beside.get("test data"),
        beside=beside,
        drops_copies=data.repeats == "copies",
        targets=study.risk.target_range,
        tokens=study.tokens,
        resized=data.shape if is_folder else None,
    )

    def add(**changes: object) -> tuple[Part, Job]:
        part = Part("data", hashed_form(source.planned(**changes)), contents)
        cost = costs.sampling(FOLDER_BYTES if is_folder else Path(path).stat().st_size)
        return part, maker.add("dataset", data.dataset_settings(), {}, cost, [part, *others])

    with maker.about("data.path"):
        size, summary = maker.planner.read_file(source, f"{add()[1].key} {data.quotes}")
    maker.tell(f"{data.path}: {summary.text}")
    _ask(maker, study, data, summary)
    _caution(maker, data, summary)
    if data.shape and math.prod(data.shape) != size.inputs:
        message = f"it holds {math.prod(data.shape):,} numbers, and an example has {size.inputs:,}."
        raise maker.refusal("data.shape", f"{message} Correct it.")
    shape, channels_last = tuple(data.shape or size.shape), None
    if takes_images and len(shape) == 3 and 1 < shape[2] <= MAX_COLOURS < shape[0]:
        shape, channels_last = (shape[2], *shape[:2]), shape[2]
    # An answer that only confirms the usual classes must not make a study train again.
    classes = None if summary.has_usual_classes else data.classes
    part, job = add(channels_last=channels_last, classes=classes)
    return PlannedData(part, job, size._replace(shape=shape), summary.has_unlisted_words)


def _ask(maker: JobMaker, study: Experiment, data: UserFile, summary: Summary) -> None:
    """Stop where the file can be read in two ways, and name the key that settles it."""
    if ids := [name for name in summary.ids if not data.lists(name)]:
        raise maker.refusal(
            "data",
            f"the column {ids[0]!r} of {data.path} looks like an id, which would hide repeated "
            "rows and may give away the class. If it is one, list it under data.ignore; if it is a "
            "measurement, under data.keep.",
        )
    if too_fine := [name for name in summary.too_fine if not data.keeps(name)]:
        raise maker.refusal(
            "data",
            f"{too_fine[0]!r} in {data.path} needs more precision than a network's float32 has, so "
            "most of its different values would become equal. Subtract a constant from it, leave "
            "it out or, if those digits do not matter, list it under data.keep.",
        )
    if summary.are_windows and data.repeats != "draws":
        raise maker.refusal(
            "data.text",
            f"most texts of {data.path} end in words that another has too, as sliding windows do. "
            "Give whole documents. If they are such, set data.repeats to draws.",
        )
    if doubt := summary.doubt or (study.checkpoints and summary.other_order):
        raise maker.refusal("data.classes", doubt)
    if summary.repeated and not data.repeats and data.standardise:
        raise maker.refusal(
            "data.repeats",
            f"{summary.repeated:,} rows have an input that occurs more than once, and standardise "
            "might set a copy of a scored row aside. Say whether they are draws or copies.",
        )


def _caution(maker: JobMaker, data: UserFile, summary: Summary) -> None:
    for caution in summary.cautions:
        maker.tell(f"{data.path}: {caution}", is_warning=True)
    if summary.repeated and not data.repeats:
        maker.tell(
            f"{data.path}: {summary.repeated:,} rows have an input that occurs more than once, and "
            "a certificate counts them as errors. If you know what they are, set data.repeats to "
            "draws or copies."
        )
