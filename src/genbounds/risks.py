"""Offer the risks that a certificate can bound, for the keyword ``risk``."""

from genbounds.task.risks import (
    Absolute,
    BalancedError,
    Bounded,
    Brier,
    ClassError,
    Error,
    LogLoss,
    NextToken,
    OneMinusF1,
    OneMinusPrecision,
    Risk,
    Squared,
    TopK,
)

__all__ = [
    "Absolute",
    "BalancedError",
    "Bounded",
    "Brier",
    "ClassError",
    "Error",
    "LogLoss",
    "NextToken",
    "OneMinusF1",
    "OneMinusPrecision",
    "Risk",
    "Squared",
    "TopK",
]
