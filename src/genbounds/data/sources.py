"""Every source of data, by its name in a config."""

from typing import Annotated

from genbounds.core.parts import refusing_planned
from genbounds.core.settings import by_name
from genbounds.data.dataset import Source
from genbounds.data.own_distribution import OWN, OwnDistribution
from genbounds.data.public import DeformedMnist, PublicImages
from genbounds.data.synthetic import DISTRIBUTIONS, ExponentialExample, Hyperspheres, LinearExample
from genbounds.data.user_file import UserFile

SOURCES: dict[str, type[Source]] = {
    **DISTRIBUTIONS,
    "mnist": PublicImages,
    "fashion-mnist": PublicImages,
    "cifar10": PublicImages,
    "deformed-mnist": DeformedMnist,
    "file": UserFile,
}
STORED_SOURCES: dict[str, type[Source]] = {**SOURCES, OWN: OwnDistribution}
"""A job finds its source by these names."""
Data = Annotated[
    Hyperspheres
    | LinearExample
    | ExponentialExample
    | PublicImages
    | DeformedMnist
    | UserFile
    | OwnDistribution,
    by_name(SOURCES, OwnDistribution),
    refusing_planned(SOURCES),
]
