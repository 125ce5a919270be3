"""How a reader sees the cells of a claim's row, in Table 2, the report and the docs."""

from turncredit.results.csv_file import Cells
from turncredit.results.render import written


def papers(row: Cells) -> str:
    """Write the value that the paper reports for a row."""
    return written(row.get("paper"), "+.3f" if row.get("metric") else ".3g")


def mark(row: Cells) -> str:
    """Give a star if the row's prediction was not registered in advance, and otherwise nothing."""
    return "*" if row.get("registration") == "exploratory" else ""


def verdict(row: Cells) -> str:
    """Write a row's verdict, with a star if the row is exploratory."""
    return (row["verdict"] or "no verdict") + mark(row)


def quantity(row: Cells) -> str:
    """Write what a row measures, with a true minus sign between two arms."""
    return row.get("quantity", "").replace(" - ", " − ")


def choices(row: Cells) -> str:
    """Name the choices, among those that the paper leaves open, under which a row was run."""
    errors = {"every_call": "errors anywhere", "writes": "errors at writes"}.get(row["errors_at"])
    loss = f"{row['aggregation']} loss"
    if row["experiment"] == "in_bfloat16":
        loss += " in bfloat16"
    return ", ".join(filter(None, [errors, loss, row["no_progress"]]))
