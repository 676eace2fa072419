"""A row of ``certificates.csv`` with the files behind it, and what every family must show."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from genbounds.store.checkpoint import CheckpointFile, InitialFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.posterior import PosteriorFile
from genbounds.store.rows import RowsFile
from genbounds.verify.features import feature_faults


class Finding(NamedTuple):
    faults: list[str]
    fresh_certificate: float = math.nan
    """What the auditor's own count of errors gives."""


class Evidence:
    def __init__(self, results_dir: Path, row: Mapping[str, str]) -> None:
        self.results_dir, self.row = results_dir, row
        self.file = file = PosteriorFile(results_dir / row["posterior"])
        self.prior = file.gaussian("prior")
        self._start = file.input("start", CheckpointFile)
        # What the prior saw is read from its own training job, not from the posterior's claim.
        self.seen: int = self._start.settings().get("first", 0)
        self._dataset = file.input("dataset", DatasetFile) if "dataset" in file.inputs() else None
        sample = file.input("sample", SampleFile).load(
            self._dataset.path if self._dataset else None
        )
        self.scored = sample.take(slice(self.seen, None))
        self.n = len(self.scored.y)
        self._claim_file = RowsFile(results_dir / row["claim"])
        self.claim = self._claim_file.settings()["claim"]

    def number(self, column: str) -> float:
        return float(self.row[column] or "nan")

    def common_faults(self) -> Iterator[str]:
        """That the prior is independent of the scored examples, and the choices are paid for."""
        if self._dataset:
            yield from feature_faults(self._dataset)
        if self.row["prior"] != ("split" if self.seen else "initialisation"):
            yield f"the prior saw {self.seen} examples, and is called {self.row['prior']!r}"
        if self._claim_file.inputs() != {k: self.row[k] for k in ("posterior", "estimate")}:
            yield "the claim is about another posterior"
        if not self.number("candidate_nats") >= math.log(self.claim["candidates"]) - 1e-9:
            declared = f"{self.claim['candidates']:,}"
            yield f"candidate_nats does not pay for the {declared} declared choices"
        if self.number("n") != self.n:
            yield f"n is {self.row['n']}, and the prior left {self.n} examples unseen"
        if self.seen:
            origin = self._start.final_weights()
        else:
            origin = self._start.input("initial", InitialFile).weights()
        names = {*self.prior.mean, *self.file.names("posterior/mean")}
        if any(not np.array_equal(self.prior.mean.get(k, ()), origin[k]) for k in names):
            yield "the prior's mean is not the weights that it is said to be"
        if self._start.inputs()["sample"] != self.file.inputs()["sample"]:
            yield "the prior and the posterior come from different samples"
        if not (0 <= self.number("mc_error") <= 1 and self.number("candidate_nats") >= 0):
            yield "mc_error or candidate_nats is out of range"

    def delta_faults(self, delta: float, delta_mc: float) -> Iterator[str]:
        """Given the shares that this family may spend."""
        stated = [self.number("delta"), self.number("delta_mc")]
        if not np.allclose(stated, [delta, delta_mc], rtol=1e-12, atol=0):
            yield "δ is not the declared one"
        if not (delta > 0 and 0 < self.number("confidence") <= 1 - sum(stated) + 1e-12):
            yield "the confidence does not count every share of δ"

    def arithmetic_faults(self, owed_nats: float, bound: float) -> Iterator[str]:
        if not self.number("union_nats") >= owed_nats - 1e-9:
            yield f"the union bound costs {owed_nats:.6f} nats, not {self.row['union_nats']}"
        if not -1e-10 <= self.number("certificate") - bound <= 1e-6:
            yield f"its terms give the certificate {bound:.9f}, not {self.row['certificate']}"


class Auditor(Protocol):
    def __call__(self, evidence: Evidence, draws: int, rng: np.random.Generator) -> Finding: ...
