"""Data sets, and the training sets that are drawn from them."""

import json
from pathlib import Path

from genbounds.core.arrays import Array, Examples
from genbounds.data.dataset import Dataset
from genbounds.store.hdf5 import Stored
from genbounds.store.origin import Origin


class DatasetFile(Stored):
    """``test/x``, ``test/y`` and perhaps ``train/x``, ``train/y``, with flat rows."""

    def save(self, dataset: Dataset, origin: Origin, backbone: str = "") -> None:
        """``backbone`` is where the pretrained model lies that gave these features, if one did."""
        parts = {"train": dataset.train, "test": dataset.test}
        seed = dataset.deformation_seed
        self.write(
            {name: {"x": part.flat, "y": part.y} for name, part in parts.items() if part},
            {
                "class_names": dataset.class_names,
                "divisor": dataset.divisor,
                "shape": list(dataset.test.shape),
                **({"backbone": backbone} if backbone else {}),
                **({} if seed is None else {"deformation_seed": seed}),
            },
            origin,
        )

    def load(self, with_pool: bool = True) -> Dataset:
        attributes = self.attributes()
        shape = json.loads(attributes.get("shape", "[-1]"))  # older files know only flat rows

        def part(name: str) -> Examples:
            x = self.array(f"{name}/x")
            return Examples(x.reshape(len(x), *shape), self.array(f"{name}/y"))

        return Dataset(
            part("train") if with_pool and "train" in self else None,
            part("test"),
            json.loads(attributes.get("class_names", "[]")),  # older downloads have neither
            attributes.get("divisor", 1.0),
            attributes.get("deformation_seed"),
        )

    def test_set(self) -> Examples:
        """As a network gets it."""
        dataset = self.load(with_pool=False)
        return dataset.scaled(dataset.test)


class SampleFile(Stored):
    """``x`` and ``y``, or ``indices`` into the pool of a data set."""

    def save(self, sample: Examples, origin: Origin) -> None:
        self.write({"x": sample.x, "y": sample.y}, {}, origin)

    def save_indices(self, indices: Array, origin: Origin) -> None:
        self.write({"indices": indices}, {}, origin)

    def load(self, dataset_file: str | Path | None = None) -> Examples:
        """As a network gets it. Only a sample of indices needs the data set."""
        if "indices" not in self:
            return Examples(self.array("x"), self.array("y"))
        assert dataset_file
        return DatasetFile(dataset_file).load().drawn(self.array("indices"))
