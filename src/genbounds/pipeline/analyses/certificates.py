"""The table and the figure that all families of certificates share."""

from genbounds.certificates.row import CertificateCells
from genbounds.report import about_certificates, theorem_terms
from genbounds.report.declarations import Figure, Table, columns_of

CERTIFICATES = Table(
    "certificates",
    columns_of(CertificateCells),
    position=30,
    quantities=about_certificates.quantities,
    graded=about_certificates.graded,
    warnings=about_certificates.warnings,
    claims=about_certificates.claims,
    answer=about_certificates.answer,
    brief=about_certificates.brief,
    breakdowns=about_certificates.breakdowns,
    terms=theorem_terms.terms,
)
CERTIFICATES_FIGURE = Figure(
    "certificates",
    "Certificates beside test errors",
    "certificates",
    position=20,
    drawn_by="certificates:certificates",
    main=True,
)
