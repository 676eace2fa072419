"""Put a risk into words, from the cell that names it. A study has only one, with its parts."""

import math
import re
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal
from typing import TYPE_CHECKING, Any

from genbounds.core.rounding import rounded

if TYPE_CHECKING:
    from pandas import DataFrame

    from genbounds.report.tables import Tables

CELL = re.compile(r"(.*?)(?:\((.*?)(?:(?:, )?group_cap=\d+)?\))?", re.DOTALL)
MAX_LABEL = 40
EVEN_GUESS = "a guess that treats all classes alike"
SHARES = "always giving the classes' shares"
NEW = {
    "example": "a new example",
    "group": "a new group, whose loss is the mean over its rows",
    "row": "a new row, so that larger groups weigh more",
    "document": "a new document, whose loss is the mean over its tokens",
    "token": "a fresh token after each scored context. That says nothing about new documents",
}
UNIGRAM = "the best unigram model"
SMOOTHED = "The mean of −log₂ p for the next token, with a uniform guess mixed into p."


@dataclass(frozen=True)
class Worded:
    name: str
    constant: str
    """This predictor gets the baseline."""
    meaning: str
    units: str = ""
    label: str = ""
    """It is about this class."""
    complement: str = ""
    """One less the risk has this name."""
    root: str = ""
    """The risk's root has this name."""

    @property
    def in_units(self) -> str:
        return ", ".join(filter(None, (self.name, self.units)))

    def follows(self, bound: float) -> str:
        """Bound the root from above, or else the complement from below."""
        if self.root:
            return rounded(math.nextafter(math.sqrt(bound), math.inf), 3, up=True)
        return str((1 - Decimal(repr(float(bound)))).quantize(Decimal("0.001"), ROUND_FLOOR))

    def at_most(self, bound: float) -> str:
        said = f"at most {rounded(bound, 3, up=True)}"
        if not (other := self.root or self.complement):
            return said
        side = "most" if self.root else "least"
        return f"{said} (so the {other} is at {side} {self.follows(bound)})"


BUILT_IN = {
    "error": Worded(
        "error",
        "always guessing the most frequent class",
        "The share of examples whose class does not have the highest score.",
    ),
    "top_k(k=…)": Worded(
        "top-{} error",
        "always guessing the most frequent classes",
        "The share of examples whose class is not among the {} with the highest scores.",
    ),
    "class_error(label=…)": Worded(
        "error for class {}",
        EVEN_GUESS,
        "The share of that class's examples that are misclassified. Here n counts only those.",
        label="{}",
    ),
    "balanced_error": Worded(
        "balanced error",
        EVEN_GUESS,
        "The mean of the classes' errors. Each class is a sample of its own, with its own n. They "
        "share δ equally, unless one formula sums over them. So the bounds on the classes hold at "
        "once with that on their mean, and are no further choices. A class with no scored example "
        "has the bound 1, and observed and test errors leave out a class that is absent.",
    ),
    "one_minus_precision(label=…)": Worded(
        "1 − precision for class {}",
        "always answering that class",
        "Among the n examples that are given that class, the share that do not have it.",
        complement="precision",
    ),
    "one_minus_f1(label=…)": Worded(
        "1 − F1 for class {}",
        "always answering that class",
        "The theorem bounds the share L of errors among the n examples that have that class or are "
        "given it. Then 1 − F1 is L/(2 − L).",
        complement="F1 score",
    ),
    "absolute(range=…)": Worded(
        "mean absolute error",
        "always predicting the median",
        "The mean distance from the target to the prediction, which is clipped to {}.",
        "in the target's units",
    ),
    "squared(range=…)": Worded(
        "mean squared error",
        "always predicting the mean",
        "The mean squared distance from the target to the prediction, which is clipped to {}. Its "
        "root is the RMSE.",
        "in the target's units squared",
        root="RMSE",
    ),
    "brier": Worded(
        "Brier score",
        SHARES,
        "The squared error of the probabilities, summed over the classes. It lies between 0 and 2.",
    ),
    "log_loss(smoothing=…)": Worded(
        "log loss",
        SHARES,
        "The mean of −ln p for the true class, after a uniform guess is mixed into the "
        "probabilities with the share {}.",
        "in nats",
    ),
    "next_token(per=document)": Worded(
        "loss on documents",
        UNIGRAM,
        f"{SMOOTHED} Documents are the independent draws, and each counts alike.",
        "in bits per token",
    ),
    "next_token(per=token)": Worded(
        "loss on tokens",
        UNIGRAM,
        f"{SMOOTHED} The bound is on the loss that is expected after the scored contexts, so a "
        "model may have a small one and yet fail on any other text.",
        "in bits per token",
    ),
}


def _text(row: Any, column: str, default: str) -> str:
    """Tables of earlier releases lack these columns, as they were all about the plain error."""
    cell = getattr(row, column, None)
    return cell if isinstance(cell, str) else default


def _short(label: str) -> str:
    label = "".join(letter if letter.isprintable() else " " for letter in label)
    # The ends are kept, as long names often share their start.
    half = MAX_LABEL // 2
    return label if len(label) <= MAX_LABEL else f"{label[:half]}...{label[3 - half :]}"


def worded(row: Any) -> Worded:
    """Word the risk of a row of ``certificates.csv`` or ``runs.csv``."""
    match = CELL.fullmatch(_text(row, "risk", "error"))
    assert match
    title, settings = match[1], match[2] or ""
    key, _, value = settings.partition("=")
    found = BUILT_IN.get(f"{title}({key}=…)" if key else title)
    found = found or BUILT_IN.get(f"{title}({settings.partition(',')[0]})")
    # A user's function may have a built-in's name. With real targets it has a second setting.
    if found is None or (key == "range" and "=" in value):
        meaning = f"The mean of your own loss function, with {settings}."
        return Worded(f"mean of {title}", "the best constant that was tried", meaning)
    texts = {name: text.format(_short(value)) for name, text in vars(found).items()}
    return Worded(**texts)


def unit(row: Any) -> str:
    return _text(row, "unit", "example")


def on_what(row: Any) -> str:
    return "after the scored contexts" if unit(row) == "token" else f"on a new {unit(row)}"


def counted(tables: "Tables") -> str:
    """Name what m counts."""
    if (risk := other_risk(tables["runs"])) and risk.constant == UNIGRAM:
        return "groups" if tables.has_groups else "documents"
    return "groups" if tables.has_groups else "examples"


def is_part(row: Any) -> bool:
    """Tell whether it is a class's row, which comes with that of a balanced error."""
    return bool(_text(row, "part_of", ""))


def is_plain(row: Any) -> bool:
    """Tell whether it is about the 0-1 error on independent rows."""
    return _text(row, "risk", "error") == "error" and unit(row) == "example"


def wholes(rows: "DataFrame") -> "DataFrame":
    return rows.loc[[not is_part(row) for row in rows.itertuples()]]


def other_risk(rows: "DataFrame") -> Worded | None:
    """Word the risk of these rows, unless all are plain. For runs, that means a regression."""
    return next((worded(row) for row in wholes(rows).itertuples() if not is_plain(row)), None)


def about_what(rows: "DataFrame", with_baseline: bool = True) -> str:
    """Say what these certificates bound, unless it is the plain error."""
    if not (risk := other_risk(rows)):
        return ""
    units = dict.fromkeys(map(unit, rows.itertuples()))
    new = ", or by variant on ".join(NEW[name] for name in units)
    said = f"Certificates bound the {risk.in_units}{',' * bool(risk.units)} on {new}."
    if units.keys() & {"group", "row"}:
        said += " With groups, m counts groups." if "example" in units else " Here m counts groups."
    return f"{said} The baseline is what {risk.constant} gets." if with_baseline else said


def error_name(tables: "Tables") -> str:
    """Name what ``runs.csv`` calls an error, so that nobody takes it for another risk."""
    if risk := other_risk(tables["runs"]):
        return risk.name
    if tables.has_groups:
        return "0-1 error by rows"
    is_other = "certificates" in tables and other_risk(tables["certificates"])
    return "0-1 error" if is_other else "error"


def about_errors(tables: "Tables") -> str:
    """Give a sentence for a caption under such errors, unless they need none."""
    if risk := other_risk(tables["runs"]):
        return f"The error is the {risk.in_units}."
    if (name := error_name(tables)) == "error":
        return ""
    groups = ", and m counts groups" if tables.has_groups else ""
    return f"The trained network's error here is the plain {name}{groups}."
