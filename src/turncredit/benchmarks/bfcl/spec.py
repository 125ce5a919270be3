"""BFCL's entry in the catalogue of benchmarks: its pinned releases, modules and properties."""

from turncredit.benchmarks.catalogue import Spec, Tokens, Wheel

_V3 = Wheel(
    package="bfcl-eval",
    version="2025.8.6.2",
    sha256="fdb996ac963ed1c6fce1eb4884053aae4a6de282fb931665a46dbeed204a228d",
)
_V4 = Wheel(  # for logs alone
    package="bfcl-eval",
    version="2026.3.23",
    sha256="3bb6dfa5f0c68ad403c9ec50b00db2bb3b4cc9b38ab1ff33f48fe30d853d3a0a",
)
SPECS = (
    Spec(
        name="bfcl",
        tasks=f"{__package__}.benchmark",
        wheels={"bfcl": _V3, "bfcl_v4": _V4},
        generated="generated_bfcl",
        world=f"{__package__}.compact",
        # No `verifier`: our environment runs the official checks, and the executor would `eval`.
        declares_writes=False,
        k_counts_writes=True,
        metric="success",
        scenarios=199,  # of 200: nothing can pass multi_turn_base_154
        tokens=Tokens(4500, 1500, 600),
        generated_tokens=Tokens(0, 300, 90),
        prefix_by_task=True,
    ),
)
