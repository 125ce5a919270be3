"""Format the cells of a prediction's row in a results table, for the report and the docs."""

from turncredit.results.csv_file import Cells
from turncredit.results.render import written


def papers(row: Cells) -> str:
    """Format the value that the original paper reports, from a row of a results table."""
    return written(row.get("paper"), "+.3f" if row.get("metric") else ".3g")


def mark(row: Cells) -> str:
    """Give "*" if a results row's prediction was not pre-registered, and otherwise ""."""
    return "*" if row.get("registration") == "exploratory" else ""


def verdict(row: Cells) -> str:
    """Format a results row's verdict, with a star if its prediction was not pre-registered."""
    return (row["verdict"] or "no verdict") + mark(row)


def quantity(row: Cells) -> str:
    """Format what a results row measures, with a true minus sign between two arms' names."""
    return row.get("quantity", "").replace(" - ", " − ")


def choices(row: Cells) -> str:
    """Name the design choices behind a results row, on points that the paper does not specify.

    An example is `errors at writes, token loss, spread`. It says at which tool calls the base
    policy was taught to err, how the loss is averaged, and where an episode's advantage goes if no
    turn raised its score.
    """
    errors = {"every_call": "errors anywhere", "writes": "errors at writes"}.get(row["errors_at"])
    loss = f"{row['aggregation']} loss"
    if row["experiment"] == "in_bfloat16":
        loss += " in bfloat16"
    return ", ".join(filter(None, [errors, loss, row["no_progress"]]))
