"""Check one row of ``certificates.csv`` against the posterior file and the data."""

import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from genbounds.arrays import Examples
from genbounds.store.examples import load_sample
from genbounds.store.hdf5 import Stored
from genbounds.verify import formulas
from genbounds.verify.features import feature_faults
from genbounds.verify.network import Network

FALSE_ALARM_NATS = math.log(1e7)
THEOREMS = ("maurer", "dziugaite_roy", "mcallester", "catoni")
PREDICTORS = (
    dict.fromkeys(THEOREMS, "stochastic")
    | {theorem + formulas.FIRST_ORDER: "majority vote" for theorem in THEOREMS}
    | {"hold_out": "prior mean"}
)


class Audit:
    def __init__(self, results_dir: Path, row: Mapping[str, str]) -> None:
        self._root, self._row = results_dir, row
        self._file, self._estimate = self._stored(row["posterior"]), self._stored(row["estimate"])
        self._held_out = row["theorem"] == "hold_out"
        self._start = self._input(self._file, "start")
        # What the prior saw is read from its own training job, not from the posterior's claim.
        self._seen = json.loads(self._start.attribute("settings")).get("first", 0)
        x, y = load_sample(lambda name: self._input(self._file, name))
        self._scored = Examples(x[self._seen :], y[self._seen :])
        self._centre, self._base = (
            self._file.group("prior/mean"),
            self._file.group("prior/variance"),
        )
        self._mean = self._file.group("posterior/mean")
        self._variance = self._file.group("posterior/variance")
        turned = "posterior/basis" in self._file
        self._basis = self._file.group("posterior/basis") if turned else {}
        self.fresh_error = self.fresh_certificate = math.nan

    def _stored(self, path: str) -> Stored:
        return Stored(self._root / path, key=Path(path).stem)

    def _input(self, of: Stored, name: str) -> Stored:
        return self._stored(json.loads(of.attribute("inputs"))[name])

    def _number(self, column: str) -> float:
        return float(self._row[column] or "nan")

    def mismatches(self, draws: int, rng: np.random.Generator) -> list[str]:
        if faults := list(self._premises()):
            return faults
        return [*self._accounts(), *self._sampling(draws, rng)]

    def _premises(self) -> Iterator[str]:
        theorem, predictor = self._row["theorem"], self._row["predictor"]
        if PREDICTORS.get(theorem) != predictor:
            yield f"no theorem {theorem!r} is known for the predictor {predictor!r}"
        if set(self._basis) - {json.loads(self._file.attribute("layers"))[0] + "weight"}:
            yield "a layer other than the first has a basis"
        if "dataset" in json.loads(self._file.attribute("inputs")):
            yield from feature_faults(self._input(self._file, "dataset"), self._input)
        if self._row["prior"] != ("split" if self._seen else "initialisation"):
            yield f"the prior saw {self._seen} examples, and is called {self._row['prior']!r}"
        yield from self._declared()
        if self._number("n") != len(self._scored.y):
            yield f"n is {self._row['n']}, and the prior left {len(self._scored.y)} examples unseen"
        origin = (
            self._start.group("final")
            if self._seen
            else self._input(self._start, "initial").group("initial")
        )
        if any(not np.array_equal(self._centre.get(k, ()), origin[k]) for k in self._mean):
            yield "the prior's mean is not the weights that it is said to be"
        if self._input(self._start, "sample").path != self._input(self._file, "sample").path:
            yield "the prior and the posterior come from different samples"
        if not all((v > 0).all() for v in [*self._variance.values(), *self._base.values()]):
            yield "a variance is not positive"
        delta, delta_mc = self._number("delta"), self._number("delta_mc")
        spent = delta > 0 and (delta_mc > 0 or (self._held_out and delta_mc == 0))
        if not (spent and 0 < self._number("confidence") <= 1 - delta - delta_mc + 1e-12):
            yield "the confidence does not count every share of δ"
        if not (0 <= self._number("mc_error") <= 1 and self._number("candidate_nats") >= 0):
            yield "mc_error or candidate_nats is out of range"
        if not self._held_out:
            made = json.loads(self._estimate.attribute("estimate"))
            draws = made["passes"] * (made["n"] if made["method"] == "per_example" else 1)
            error = made["errors"] / (made["passes"] * made["n"])
            if self._number("mc_draws") != draws or abs(self._number("mc_error") - error) > 1e-12:
                yield f"the Monte Carlo job found the error {error} in {draws} draws"

    def _declared(self) -> Iterator[str]:
        """The row against what the config declared, as its job recorded it."""
        job = self._stored(self._row["claim"])
        claim = json.loads(job.attribute("settings"))["claim"]
        if json.loads(job.attribute("inputs")) != {
            k: self._row[k] for k in ("posterior", "estimate")
        }:
            yield "the claim is about another posterior"
        if not self._number("candidate_nats") >= math.log(claim["candidates"]) - 1e-9:
            yield f"candidate_nats does not pay for the {claim['candidates']:,} declared choices"
        if not (
            self._held_out
            or self._number("theorem_nats") >= math.log(len(claim["theorems"])) - 1e-9
        ):
            yield "theorem_nats does not pay for the declared theorems"
        spent = [claim["delta"], claim["delta_mc"]]
        if not np.allclose(
            [self._number("delta"), self._number("delta_mc")],
            [sum(spent), 0] if self._held_out else spent,
            1e-12,
            0,
        ):
            yield "δ is not the declared one"

    def _bound(self, error: float, draws: float, kl: float) -> float:
        if not self._held_out:
            nats = self._number("candidate_nats") - math.log(self._number("delta_mc"))
            error = formulas.upper(error, nats / draws)
        nats = kl + self._number("union_nats") - math.log(self._number("delta"))
        return formulas.risk_bound(self._row["theorem"], error, len(self._scored.y), nats)

    def _accounts(self) -> Iterator[str]:
        kl, owed = 0.0, self._number("candidate_nats")
        if not self._held_out:
            kl = formulas.gaussian_kl(
                self._mean, self._variance, self._centre, self._base, self._basis
            )
            variances = [float(value) for value in self._base.values()]
            shared = self._file.attribute("shared_variance") and len(set(variances)) == 1
            owed += formulas.grid_price(variances[:1] if shared else variances)
            owed += max(
                self._number("theorem_nats"), math.log(64) * ("catoni" in self._row["theorem"])
            )
        if not math.isclose(self._number("kl"), kl, rel_tol=1e-7, abs_tol=1e-3):
            yield f"the KL is {kl:.6f}, not {self._row['kl']}"
        if not self._number("union_nats") >= owed - 1e-9:
            yield f"the union bound costs {owed:.6f} nats, not {self._row['union_nats']}"
        bound = self._bound(self._number("mc_error"), self._number("mc_draws"), kl)
        if not -1e-10 <= self._number("certificate") - bound <= 1e-6:
            yield f"its terms give the certificate {bound:.9f}, not {self._row['certificate']}"

    def _sampling(self, draws: int, rng: np.random.Generator) -> Iterator[str]:
        n, layers = len(self._scored.y), json.loads(self._file.attribute("layers"))
        claimed = self._number("mc_error")
        stride = self._file.attribute("stride")
        if self._held_out:
            still = {name: np.zeros_like(array) for name, array in self._centre.items()}
            self.fresh_error = Network(self._centre, still, {}, layers, stride).error(
                self._scored, 1, rng
            )
            self.fresh_certificate = self._bound(self.fresh_error, 0, 0.0)
            agree = abs(self.fresh_error - claimed) * n < 1e-6
        else:
            passes = math.ceil(draws / n)
            network = Network(self._mean, self._variance, self._basis, layers, stride)
            self.fresh_error = network.error(self._scored, passes, rng)
            self.fresh_certificate = self._bound(self.fresh_error, passes * n, self._number("kl"))
            low, high = formulas.interval(self.fresh_error, FALSE_ALARM_NATS / (passes * n))
            least, most = formulas.interval(claimed, FALSE_ALARM_NATS / self._number("mc_draws"))
            agree = low <= most and least <= high
        if not agree:
            yield f"fresh draws give the error {self.fresh_error:.5f}, not {claimed:.5f}"
