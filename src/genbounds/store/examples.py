"""Data sets, and the training sets that are drawn from them."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from genbounds.core.arrays import Array, Examples
from genbounds.core.errors import GenboundsError
from genbounds.core.lazy import MAX_NUMBERS
from genbounds.data.dataset import Dataset
from genbounds.store.hdf5 import Stored, json_array
from genbounds.store.origin import Origin

MAX_STORED = 2**17  # A synthetic sample of more numbers is drawn again, and not stored.


def _sketch(x: Array) -> Array:
    return np.asarray(x @ np.cos(np.arange(x.shape[1])).astype(x.dtype))


def _arrays(part: Examples) -> dict[str, Array]:
    return {"x": part.flat, "y": part.y} | ({} if part.groups is None else {"groups": part.groups})


class DatasetFile(Stored):
    """``test/x``, ``test/y`` and perhaps ``train/x``, ``train/y``, with flat rows.

    Each part may also have ``groups``, and ``texts`` holds any texts of both.
    """

    def save(self, dataset: Dataset, origin: Origin, backbone: str = "") -> None:
        """``backbone`` is where the pretrained model lies that gave these features, if one did."""
        parts = {"train": dataset.train, "test": dataset.test}
        seed = dataset.deformation_seed
        arrays = {name: _arrays(part) for name, part in parts.items() if part}
        described = {"texts": dataset.texts, "encoding": dataset.encoding}
        self.write(
            arrays | {name: json_array(value) for name, value in described.items() if value},
            {
                "class_names": dataset.class_names,
                "divisor": dataset.divisor,
                "shape": list(dataset.test.shape),
                **({"backbone": backbone} if backbone else {}),
                **({} if seed is None else {"deformation_seed": seed}),
            },
            origin,
        )

    def load(self, with_pool: bool = True, most: int | None = None) -> Dataset:
        """A part with more than ``most`` numbers, or too many for memory, stays in the file."""
        attributes = self.attributes()
        shape = json.loads(attributes.get("shape", "[-1]"))  # Older files have only flat rows.

        def part(name: str) -> Examples:
            x = self.inputs_at(f"{name}/x", most)
            return replace(self.labels(name), x=x.reshape(len(x), *shape))

        return Dataset(
            part("train") if with_pool and "train" in self else None,
            part("test"),
            json.loads(attributes.get("class_names", "[]")),  # Older downloads have neither.
            attributes.get("divisor", 1.0),
            attributes.get("deformation_seed"),
            self.json("texts") if "texts" in self else (),
        )

    def labels(self, part: str) -> Examples:
        """Read a part's labels and groups. Row numbers stand in for the large inputs."""
        y = self.array(f"{part}/y")
        return Examples(np.arange(len(y)), y, self.array_if_any(f"{part}/groups"))

    def test_labels(self) -> Array:
        return self.array("test/y")

    def test_set(self, most: int | None = None) -> Examples:
        """Load the test set as a network gets it."""
        dataset = self.load(with_pool=False, most=most)
        return dataset.scaled(dataset.test)


class SampleFile(Stored):
    """``x`` and ``y``, or ``indices`` of draws in a data set's pool. A large ``x`` is drawn again
    whenever it is read, and held to ``sketch``: each of its rows' products with a fixed vector."""

    def save(self, sample: Examples, origin: Origin, whole: bool = False) -> None:
        """What a user's code made is kept ``whole``, so that reading it runs none of that code."""
        is_kept = whole or sample.x.size <= MAX_STORED
        inputs = {"x": sample.x} if is_kept else {"sketch": _sketch(sample.x)}
        self.write(inputs | {"y": sample.y}, {}, origin)

    def _drawn_again(self) -> Array:
        import msgspec

        from genbounds.data.sampling import SampleSettings, draw_examples
        from genbounds.data.synthetic import DISTRIBUTIONS

        settings, sketch = self.settings(), self.array("sketch")
        distribution = DISTRIBUTIONS[settings["data"]["name"]].model_validate(settings["data"])
        if (
            settings.get("m", len(sketch)) != len(sketch)
            or len(sketch) * distribution.inputs > MAX_NUMBERS
        ):
            raise GenboundsError(f"The settings in {self.path} are not those of its examples.")
        if "sample" in self.inputs():
            x = distribution.mirror(self.input("sample", SampleFile).load()).x
        else:
            x = draw_examples(distribution, msgspec.convert(settings, SampleSettings)).x
        if not np.allclose(_sketch(x), sketch, rtol=0, atol=1e-4 * np.abs(sketch).max()):
            raise GenboundsError(
                f"Cannot draw the examples of {self.path} again: this NumPy gives others. Install "
                f"numpy=={json.loads(self.attribute('versions'))['numpy']}, or run with --forceall."
            )
        return x

    def save_indices(self, indices: Array, origin: Origin) -> None:
        self.write({"indices": indices}, {}, origin)

    def labels(self, dataset_file: str | Path) -> Examples:
        """Read the labels and groups. The rows' places in the pool stand in for the inputs."""
        if "indices" not in self:
            return Examples(np.arange(len(y := self.array("y"))), y)
        pool = DatasetFile(dataset_file).labels("train")
        return pool.drawn(
            self.array("indices") % pool.draws
        )  # Deformed images go on past the pool.

    def load(self, dataset_file: str | Path | None = None) -> Examples:
        """Load the sample as a network gets it. Only a sample of indices needs the data set."""
        if "indices" not in self:
            x = self._drawn_again() if "sketch" in self else self.array("x")
            return Examples(x, self.array("y"))
        assert dataset_file
        return DatasetFile(dataset_file).load().drawn(self.array("indices"))
