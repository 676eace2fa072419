"""A bound with its terms, what is said about it in words, and its row in ``certificates.csv``."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from genbounds.task.units import Units

COLUMNS = (
    *("theorem", "predictor", "prior", "n", "kl", "union_nats", "prior_grid_nats", "theorem_nats"),
    *("candidate_nats", "mc_method", "mc_error", "mc_draws", "mc_error_bound", "delta", "delta_mc"),
    *("confidence", "certificate", "vacuous", "test_error", "rigorous", "passes", "epsilon"),
    *("kl_standard_error", "note", "posterior", "estimate", "claim", "picks", "errors", "bits"),
    *("surrogate_certificate", "subject", "premises", "baseline", "repeated", "risk"),
    *("unit", "tail", "part_of", "entry"),
)
"""Every table has these, which docs/reference/outputs.md explains. A method may add more."""
CHOICES = ("prior_grid_nats", "theorem_nats", "candidate_nats")
IN_UNITS = ("mc_error", "mc_error_bound", "certificate", "test_error")

Parts = list[tuple[str, float]]
"""A bound is taken apart into the things that it pays for, each with the total so far."""


@dataclass(frozen=True, kw_only=True)
class About:
    """One theorem about one predictor, as the tables, the page and the terminal describe it."""

    theorem: str
    predictor: str
    subject: str
    """This says in full what is certified."""
    premises: str
    meaning: str
    formula: str
    source: str
    sentence: tuple[str, str]
    """These templates for a row say from what the bound comes, and whom it is about. They
    may use ``{draws}``, which is "examples" or "groups"."""

    label: str = ""
    """A short name is needed where ``predictor`` does not tell two kinds of row apart."""
    noun: str = ""
    """This is the predictor in a sentence, if it is not "the ... network"."""
    is_rigorous: bool = True
    is_implied: bool = False
    """An implied row holds whenever the first row of its method does, so it is no new choice."""
    rests_on_another: bool = False
    """If so, it adds to another row's certificate, and so is never a study's smallest."""
    leads: bool = False
    """If so, findings start with it."""
    for_any_risk: bool = False
    """Otherwise the theorem is about the error alone."""
    needs_convergence: bool = True
    """If so, slopes leave out the runs whose training did not converge."""
    quantities: Mapping[str, str] = field(default_factory=dict)
    """These columns are followed as m grows, each under a name."""
    graded_as: str = "{0.theorem}"
    size: str = ""
    """This column says how much was learned from the data."""
    caption: str = ""
    glossary: Sequence[tuple[str, ...]] = ()
    """The page explains these too, each by a name, a text, and perhaps a formula and a source."""
    parts: Callable[[Any], Parts] | None = None
    otherwise: Callable[[Any], Mapping[str, Any]] | None = None
    """For a row with groups or another risk than the error, it gives the fields that differ."""


@dataclass(frozen=True, kw_only=True)
class Bound:
    """What a theorem gives, before it is held to its premises.

    Its value and its errors are shares of the risk's range.
    """

    about: About
    value: float | None = None
    """If there is none, the note says why."""
    prior: str = "none"
    n: int | None = None
    error: float | None = None
    """This was observed on the n scored examples."""
    test_error: float | None = None
    sharing: int = 1
    """At most so many test rows were scored by one draw of the weights."""
    delta: float = 0.0
    terms: Mapping[str, Any] = field(default_factory=dict)
    """These are its other cells, by column. A term that it does not list costs nothing."""
    note: str = ""
    part: int | None = None
    """If this is set, it is about that one of the risk's parts."""

    def cells(self, units: Units) -> dict[str, Any]:
        """Return its row, in the risk's own units."""
        whole = units.risk
        risk = whole if self.part is None else whole.parts()[self.part]
        cells = self._cells(units.premise) | {"risk": str(risk), "unit": units.name}
        cells |= {} if self.part is None else {"part_of": str(whole)}
        shares: dict[str, Any] = {
            name: cells[name] for name in IN_UNITS if cells.get(name) is not None
        }
        return cells | {name: risk.in_units(share) for name, share in shares.items()}

    def _cells(self, premise: str) -> dict[str, Any]:
        about, is_rigorous = self.about, self.about.is_rigorous and self.value is not None
        cells: dict[str, Any] = {
            "theorem": about.theorem,
            "predictor": about.predictor,
            "prior": self.prior,
            "n": self.n,
            "rigorous": is_rigorous,
            "test_error": self.test_error,
            "note": self.note,
            "subject": about.subject,
            "premises": f"{premise}; {about.premises}",
        }
        if self.value is None:
            return cells | dict(self.terms)
        free = dict.fromkeys(["kl", "delta_mc", *CHOICES], 0.0)
        exact = {"mc_method": "exact", "mc_draws": 0, "mc_error_bound": self.error}
        cells |= free | exact | {"mc_error": self.error, "delta": self.delta, **self.terms}
        return cells | {
            "union_nats": sum(cells[name] or 0.0 for name in CHOICES),
            "confidence": round(1 - self.delta - cells["delta_mc"], 15) if is_rigorous else None,
            "certificate": self.value,
        }


def confidence_part(row: Any, also: str = "") -> tuple[str, float]:
    """Return the last part of a bound. It may ``also`` pay for what has no part of its own."""
    paid = f"{also}; confidence" if also else "Confidence"
    paid += f" {row.confidence:.15g}, and {row.union_nats:,.1f} nats for choices"
    worst = "at the worst loss" if also else "as errors"
    repeats = f", with {row.repeated:,.0f} repeated inputs {worst}" if row.repeated else ""
    return f"{paid}{repeats}: the certificate", row.certificate
