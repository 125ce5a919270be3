"""Numbers as a reader sees them."""

import pytest

from turncredit.results.render import with_interval


@pytest.mark.parametrize(
    ("high", "text"),
    [
        ("-0.0001", "−0.0500 [−0.1000, −0.0001]"),
        ("-0.001", "−0.050 [−0.100, −0.001]"),
        ("0", "−0.050 [−0.100, 0.000]"),
    ],
)
def test_an_interval_that_excludes_zero_is_not_rounded_onto_it(high, text):
    assert with_interval({"estimate": "-0.05", "ci_low": "-0.1", "ci_high": high}, "+.3f") == text
