"""Read config/claims.yaml, and check that all it names exists."""

from collections.abc import Collection
from dataclasses import replace

from turncredit.settings.claims import BASE, Claims, ContrastRow, QuantityRow, Row
from turncredit.settings.layers import KeyPath, Layer, blame, unknown, validate


def read_claims(
    file: Layer,
    scale: str,
    scales: Collection[str],
    experiments: Collection[str],
    arms: Collection[str],
) -> Claims:
    """`experiments` are those of `scale`."""
    # Rows are checked one by one, since pydantic's message for a union would name neither kind.
    sections = {
        key: {row_id: _row(file.under(key, row_id)) for row_id in file.under(key).values}
        for key in ("rows", "further_rows")
    }
    claims = validate(Claims, [replace(file, values={**file.values, **sections})])
    for row_id in claims.rows.keys() & claims.further_rows.keys():
        raise blame([file], ("further_rows", row_id), "this id is also under `rows`")

    def require(path: KeyPath, what: str, name: str, known: Collection[str]) -> None:
        if name not in known:
            raise blame([file], path, unknown(what, name, list(known)))

    known_experiments = dict.fromkeys([*claims.paper_settings, *experiments])
    for name in claims.margins:
        require(("margins", name), "scale", name, scales)
    for name in claims.margins.get(scale, {}):
        require(("margins", scale, name), "experiment", name, known_experiments)
    for key, rows in sections.items():
        for row_id, row in rows.items():
            require((key, row_id, "experiment"), "experiment", row.experiment, known_experiments)
            # The arms of an experiment that this scale lacks need not exist.
            if isinstance(row, ContrastRow) and row.experiment in experiments:
                require((key, row_id, "arm"), "arm", row.arm, [BASE, *arms])
                require((key, row_id, "against"), "arm", row.against, [BASE, *arms])
    return claims


def _row(entry: Layer) -> Row:
    row: Row
    if "quantity" in entry.values:
        row = validate(QuantityRow, [entry])
    else:
        row = validate(ContrastRow, [entry])
        if row.arm == row.against:
            raise blame([entry], ("against",), "is the same as `arm`")
    if row.paper.low is not None and row.paper.high is not None and row.paper.low > row.paper.high:
        raise blame([entry], ("paper", "low"), "is above `high`")
    return row
