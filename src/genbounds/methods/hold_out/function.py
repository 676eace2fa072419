"""A predictor that can only be called, with its inputs in the form in which the user has them."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from genbounds.api.examples import as_inputs
from genbounds.api.predictors import are_labels, as_outputs
from genbounds.certificates.method import Fit
from genbounds.certificates.rescoring import check_predictor, scored_alone
from genbounds.core.arrays import Array, chunks
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.networks.inputs import as_given
from genbounds.networks.modules import as_array
from genbounds.task.risks import ERROR, Risk
from genbounds.task.task import Task

EXACT = 2.0**53


def _fits_a_float(table: Any) -> bool:
    if any(dtype.kind not in "biuf" for dtype in table.dtypes):
        return False
    return not (np.abs(table.to_numpy(float, na_value=np.nan)) >= EXACT).any()


class Numbers:
    """The inputs are numbers, which a function gets as arrays or as tensors."""

    def __init__(self, as_tensors: bool) -> None:
        self._as_tensors = as_tensors

    def read(self, x: Any) -> Array:
        return as_inputs(x)

    def given(self, row: Array) -> Any:
        return as_given(row, self._as_tensors)


class Rows(Numbers):
    """The inputs are a pandas table or words, and a function gets their rows as they are.

    The checks of premises need numbers. They get a table's own if it has nothing else, and
    otherwise a hash of each row, which is enough to find repeats.
    """

    def __init__(self, x: Any) -> None:
        self._columns = getattr(x, "columns", None)
        table = self._table(x)
        self._is_numeric = _fits_a_float(table) and not table.isna().any(axis=None)
        self._places: dict[bytes, tuple[Any, int]] = {}

    @staticmethod
    def suit(x: Any) -> bool:
        if isinstance(x, np.ndarray):
            return x.dtype.kind in "OSU"
        is_listed = isinstance(x, list | tuple) and all(isinstance(one, str) for one in x)
        return hasattr(x, "iloc") or (is_listed and bool(x))

    def _table(self, x: Any) -> Any:
        import pandas as pd

        table = pd.DataFrame(list(x) if isinstance(x, tuple) else x)
        if self._columns is None or table.columns.equals(self._columns):
            return table
        if missing := [name for name in self._columns if name not in table]:
            raise GenboundsError(f"A table lacks the column {missing[0]!r}, which x has.")
        return table[self._columns]

    def read(self, x: Any) -> Array:
        import pandas as pd

        table = self._table(x)
        if self._is_numeric:
            numbers = np.ascontiguousarray(table.to_numpy(float, na_value=np.nan))
        else:
            # A gap elsewhere in a column turns its 1 into 1.0, which must hash alike.
            columns = (table.iloc[:, [k]] for k in range(table.shape[1]))
            parts = [k.astype(float) if _fits_a_float(k) else k for k in columns]
            hashes = pd.util.hash_pandas_object(pd.concat(parts, axis=1), index=False).to_numpy()
            numbers = np.column_stack(np.divmod(hashes, 2**32)).astype(np.int64)
        self._places |= {row.tobytes(): (x, place) for place, row in enumerate(numbers)}
        return np.asarray(numbers)

    def given(self, row: Array) -> Any:
        x, place = self._places[row.tobytes()]
        return x.iloc[[place]] if hasattr(x, "iloc") else x[place : place + 1]


@dataclass(frozen=True)
class Function(Fit):
    """It gives a class, scores, probabilities or a real target."""

    function: Callable[[Any], Any]
    inputs: Numbers
    risk: Risk = ERROR
    names: Sequence[Hashable] = ()
    """These are the classes, in the order of their numbers."""

    def read(self, x: Any) -> Array:
        return self.inputs.read(x)

    def answers(self, x: Array) -> Array:
        """It gets one input at a time, as nothing shows what the rows of a batch would share."""
        given = (self.inputs.given(x[row]) for row in chunks(len(x), 1))
        rows = [as_array(self.function(one)).ravel() for one in given]
        if any(row.size != rows[0].size or not row.size for row in rows):
            raise GenboundsError("The model must give scores or a class for each input.")
        return np.stack(rows)

    def outputs(self, x: Array) -> Array:
        return as_outputs(self.answers(x), self.risk, self.names)

    def blocks_alone(self, x: Array, seed: int) -> Iterator[tuple[Array, Array]]:
        return scored_alone(self.outputs, x, seed)

    def predictions(self, x: Array, risk: Risk) -> Array:
        if are_labels(answers := self.answers(x), risk):
            return answers[:, 0].astype(np.int64) if answers.dtype.kind == "f" else answers[:, 0]
        found = risk.predictions(as_outputs(answers, risk, self.names))
        return np.array(self.names)[found] if risk.is_ranking else found

    def check(self, task: Task) -> Iterator[str]:
        try:
            check_predictor(self.outputs, task.test.x, "model", False)
        except NotCovered as reason:
            yield str(reason)

    def draw(self) -> Any:
        return self.function
