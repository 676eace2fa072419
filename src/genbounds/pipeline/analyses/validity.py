"""Declare the two tables that put bounds on trial. Every analysis that gives a bound has them."""

from genbounds.certificates.claims import ClaimRow
from genbounds.report import about_validity
from genbounds.report.declarations import Derived, StudyFacts, Table, columns_of
from genbounds.report.tables import Tables
from genbounds.report.validity import ValidityRow, validity_rows


def _rows(tables: Tables, facts: StudyFacts) -> Derived:
    return Derived([], validity_rows(tables, facts.pools))


TRIAL = (
    Table("claims", (*columns_of(ClaimRow), "epoch"), position=970, latex=False),
    Table(
        "validity",
        columns_of(ValidityRow),
        position=975,
        derive=_rows,
        lead=about_validity.lead,
        conclusion=about_validity.conclusion,
        brief=about_validity.brief,
        terms=about_validity.terms,
    ),
)
