"""The jobs that make a study's data set, and its features if it has a front end."""

import math
from pathlib import Path

from genbounds.core.arrays import image_shape
from genbounds.core.lazy import MAX_NUMBERS, MAX_STREAMED
from genbounds.data import public
from genbounds.data.front_ends.features import FilterBank
from genbounds.data.front_ends.pretrained import FOR_IMAGES, FOR_TEXTS, Pretrained
from genbounds.data.front_ends.table import FrontEnd
from genbounds.data.own_distribution import OWN, OwnDistribution
from genbounds.data.public import DeformedMnist, PublicImages
from genbounds.data.synthetic import Distribution, LinearExample, Symmetric
from genbounds.data.user_file import UserFile
from genbounds.pipeline import costs
from genbounds.pipeline.file_jobs import PlannedData, plan_file
from genbounds.pipeline.job_maker import JobMaker, Part
from genbounds.pipeline.jobs import Cost
from genbounds.pipeline.keys import hashed_form
from genbounds.pipeline.planner import DataSize
from genbounds.pipeline.settings.model import Mlp
from genbounds.pipeline.settings.study import Experiment

MIN_COPIES = 16
PATCH_SIDE, LETTERS_IN_A_TOKEN = 14, 4  # A backbone uses each weight about once for so much.


def plan_data(maker: JobMaker, study: Experiment, m: int) -> PlannedData:
    """After a front end, the features are the data set."""
    data = plan_source(maker, study, m, study.takes_images)
    front_end = study.model.front_end if isinstance(study.model, Mlp) else None
    if front_end and isinstance(study.data, DeformedMnist):
        message = "deformed images are made on demand, and have no stored features. Remove it."
        raise maker.refusal("model.front_end", message)
    return _with_features(maker, data, front_end, "model.front_end") if front_end else data


def plan_features(
    maker: JobMaker, study: Experiment, m: int, front_end: FrontEnd, key: str
) -> PlannedData:
    """Pass the same examples through the front end that ``key`` names, and not the model's."""
    data = plan_source(maker, study, m, True)
    if data.size.vocabulary:
        raise maker.refusal(
            key, "the study's model has the texts as tokens. Give it its own study."
        )
    return _with_features(maker, data, front_end, key)


def _with_features(
    maker: JobMaker, data: PlannedData, front_end: FrontEnd, key: str
) -> PlannedData:
    if data.size.pool_size is None:
        message = "synthetic data is drawn on demand, and has no stored features. Remove it."
        raise maker.refusal(key, message)
    if isinstance(front_end, Pretrained):
        part, width, cost = _backbone(maker, front_end, data.size, key)
    else:
        part, width, cost = _filters(maker, front_end, data.size, key)
    if _count(data.size) * width > (
        most := MAX_NUMBERS if isinstance(front_end, Pretrained) else MAX_STREAMED
    ):
        raise maker.refusal(
            key,
            f"{width:,} features for each of {_count(data.size):,} inputs are over the limit "
            f"of {most:,} numbers. Use fewer inputs or features.",
        )
    job = maker.add("features", None, {"dataset": data.job}, cost, [part])
    return PlannedData(data.part, job, data.size._replace(shape=(width,), text_length=0, dtype=""))


def images_of(maker: JobMaker, size: DataSize, key: str) -> tuple[int, int, int]:
    """Give the channels, height and width for the setting ``key``, which needs images."""
    if size.text_length or size.vocabulary:
        raise maker.refusal(key, "it is for images, and the data has texts. Remove it.")
    if size.pool_size is None and len(size.shape) == 1:
        raise maker.refusal(key, "it is for images, and synthetic data has none. Use a plain mlp.")
    with maker.about(key):
        return image_shape(size.shape)


def _count(size: DataSize) -> int:
    return round(((size.pool_size or 0) + size.test_size) * size.rows_per_draw)


def plan_source(maker: JobMaker, study: Experiment, m: int, takes_images: bool) -> PlannedData:
    match data := study.data:
        case OwnDistribution():
            return _plan_distribution(maker, data, *_own_distribution(maker, study, data))
        case Symmetric():
            distribution = data.planned(m=m) if isinstance(data, LinearExample) else data
            size = DataSize((distribution.inputs,), 2, data.test_size)
            return _plan_distribution(maker, data, Part("data", hashed_form(distribution)), size)
        case PublicImages():
            return _plan_public(maker, data, data.name, copies=1)
        case DeformedMnist():
            copies = max(MIN_COPIES, math.ceil(m / public.PUBLIC["mnist"].train_size))
            return _plan_public(maker, data, "mnist", copies)
        case UserFile():
            return plan_file(maker, study, data, takes_images)


def _own_distribution(
    maker: JobMaker, study: Experiment, data: OwnDistribution
) -> tuple[Part, DataSize]:
    code, named = maker.located_code("data.name", data.name)
    own = data.planned(name=OWN, path=code.path, object=code.object)
    own = own.planned(targets=study.risk.target_range)
    with maker.about("data.name"):
        tried = maker.planner.trials.of(own, named)
    facts = tried.distribution
    assert facts is not None
    own = own.planned(shape=facts.shape, classes=facts.classes or None)
    size = DataSize(facts.shape, facts.classes, data.test_size, dtype=facts.dtype)
    return Part("data", hashed_form(own), tried.contents), size


def _plan_distribution(
    maker: JobMaker, data: Distribution, part: Part, size: DataSize
) -> PlannedData:
    settings = data.dataset_settings(data.test_size)
    cost = costs.sampling(data.test_size * size.inputs)
    return PlannedData(part, maker.add("dataset", settings, {}, cost, [part]), size)


def _plan_public(
    maker: JobMaker, data: PublicImages | DeformedMnist, name: str, copies: int
) -> PlannedData:
    part, known = Part("data", hashed_form(data)), public.PUBLIC[name]
    settings = hashed_form(public.FetchSettings(name))
    fetched = maker.planner.add("fetch", name, settings, {}, Cost(10, 1500))
    job = maker.add("dataset", data.dataset_settings(), {"fetched": fetched}, Cost(2, 1500), [part])
    counts = (2 if data.binary else 10, public.TEST_SIZE, copies * known.train_size)
    return PlannedData(part, job, DataSize(known.shape, *counts))


def _filters(
    maker: JobMaker, settings: FilterBank, size: DataSize, key: str
) -> tuple[Part, int, Cost]:
    colours, height, width = images_of(maker, size, key)
    if height != width:
        message = f"{settings.name} takes square images, and these are {height} × {width}."
        raise maker.refusal(key, f"{message} Crop them, or use cnn.")
    if settings.cells > width:
        message = f"the images have {width} pixels a side. Use at most as many cells."
        raise maker.refusal(f"{key}.cells", message)
    filters = settings.planned(colours=colours)
    cost = costs.features(_count(size), filters.maps * size.inputs)
    return Part("front_end", hashed_form(filters)), filters.size, cost


def _backbone(
    maker: JobMaker, settings: Pretrained, size: DataSize, key: str
) -> tuple[Part, int, Cost]:
    shape = () if size.text_length else images_of(maker, size, key)
    if shape and shape[0] not in (1, 3):
        raise maker.refusal(key, f"it takes 1 or 3 channels, and the images have {shape[0]}.")
    for name in () if shape else ("size", "token"):
        if getattr(settings, name) != Pretrained.model_fields[name].default:
            raise maker.refusal(f"{key}.{name}", "it is for images. Remove it.")
    with maker.about(f"{key}.model"):
        patterns = FOR_IMAGES if shape else FOR_TEXTS
        files = maker.planner.pretrained(settings.model, settings.revision, patterns)
        backbone = settings.planned(path=next(iter(files)), shape=shape)
        facts = maker.planner.trials.of(backbone, files).backbone
    assert facts is not None
    parameters = sum(Path(file).stat().st_size for file in files) // 4
    tokens = (settings.size / PATCH_SIDE) ** 2 if shape else size.text_length / LETTERS_IN_A_TOKEN
    cost = costs.backbone(_count(size), parameters, tokens)
    part = Part("front_end", hashed_form(backbone.planned(token=facts.token)), files)
    return part, facts.width, cost
