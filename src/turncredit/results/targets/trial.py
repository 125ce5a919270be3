"""Make trial.csv: a test of a user's credit schemes, on seeds and tasks kept for development."""

from turncredit.results.beyond import beyond_target
from turncredit.results.render import Table
from turncredit.results.scheme_test import SchemeSettings, scheme_table
from turncredit.results.scheme_views import draw_schemes, schemes_for_latex, summarise_schemes

_NEXT_STEP = Table(
    "These are development seeds and tasks.",
    footnote="Once a scheme is final, run `turncredit freeze` and build results/confirmation.csv.",
)
TARGET = beyond_target(
    SchemeSettings,
    "trial",
    scheme_table,
    draw_schemes,
    lambda rows: [*summarise_schemes(rows), _NEXT_STEP],
    schemes_for_latex,
)
