"""Make confirmation.csv: the final test of a user's credit schemes, on fresh seeds and tasks."""

from turncredit.results import scheme_views
from turncredit.results.beyond import beyond_target
from turncredit.results.scheme_test import SchemeSettings, scheme_table

TARGET = beyond_target(
    SchemeSettings,
    "confirmation",
    scheme_table,
    scheme_views.draw_schemes,
    lambda rows: [*scheme_views.summarise_schemes(rows), *scheme_views.exploratory_causes(rows)],
    scheme_views.schemes_for_latex,
)
