"""Every source of data, by its name in a config."""

from genbounds.data.dataset import Source
from genbounds.data.public import DeformedMnist, PublicImages
from genbounds.data.synthetic import DISTRIBUTIONS
from genbounds.data.user_file import UserFile

SOURCES: dict[str, type[Source]] = {
    **DISTRIBUTIONS,
    "mnist": PublicImages,
    "fashion-mnist": PublicImages,
    "cifar10": PublicImages,
    "deformed-mnist": DeformedMnist,
    "file": UserFile,
}
