"""Pictures of a decision boundary."""

from genbounds.measures.s_prime import Plane, Slices
from genbounds.store.hdf5 import Stored
from genbounds.store.origin import Origin


class SlicesFile(Stored):
    """``axis``, ``radii``, and a group for each plane."""

    def save(self, slices: Slices, origin: Origin) -> None:
        planes = {name: plane._asdict() for name, plane in slices.planes.items()}
        self.write({"axis": slices.axis, "radii": slices.radii, **planes}, {}, origin)

    def load(self) -> Slices:
        names = [name for name in self.names() if name not in ("axis", "radii")]
        planes = {name: Plane(**self.group(name)) for name in names}
        return Slices(self.array("axis"), self.array("radii"), planes)
