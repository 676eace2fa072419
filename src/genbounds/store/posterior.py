"""A posterior file: the groups prior/mean, prior/variance, posterior/mean, posterior/variance,
and posterior/basis if the variances lie along other axes than the weights' own."""

from genbounds.arrays import Weights
from genbounds.pacbayes.gaussian import Gaussian
from genbounds.store.hdf5 import Stored


def gaussian_groups(gaussian: Gaussian) -> dict[str, Weights]:
    return {"mean": gaussian.mean, "variance": gaussian.variance} | (
        {"basis": gaussian.basis} if gaussian.basis else {}
    )


def load_gaussian(file: Stored, which: str) -> Gaussian:
    """``which`` is ``prior`` or ``posterior``."""
    basis = file.group(f"{which}/basis") if f"{which}/basis" in file else {}
    return Gaussian(file.group(f"{which}/mean"), file.group(f"{which}/variance"), basis)
