"""The draws of a Langevin chain."""

from genbounds.certificates.private.draws import Draws, GibbsRun
from genbounds.store.hdf5 import Stored
from genbounds.store.origin import Origin


class GibbsFile(Stored):
    """The group ``draws``, unless training diverged."""

    def save(self, run: GibbsRun, origin: Origin) -> None:
        groups = {} if run.draws is None else {"draws": run.draws.arrays()}
        self.write(groups, {"passes": run.passes, "tau": run.tau}, origin)

    def load(self) -> GibbsRun:
        draws = Draws(**self.group("draws")) if "draws" in self else None
        return GibbsRun(self.attribute("passes"), self.attribute("tau"), draws)
