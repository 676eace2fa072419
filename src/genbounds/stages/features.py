"""A data set after its front end, in the same form, so that later stages need not tell."""

from genbounds.front_ends.features import features
from genbounds.stages.context import Context, Result
from genbounds.store.examples import load_part


def run(context: Context) -> Result:
    dataset, front_end = context.input("dataset"), context.module("front_end")
    arrays = {}
    for part in ("train", "test"):
        x, y = load_part(dataset, part)
        arrays[part] = {"x": features(front_end, context.spec("front_end"), x), "y": y}
    return Result(arrays, {"class_names": dataset.attribute("class_names"), "divisor": 1.0})
