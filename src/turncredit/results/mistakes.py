"""Compare the kinds of mistake that the tiny base models make with those that we planted."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from turncredit.episodes.mistakes import MISTAKES_FILE, MISTAKES_FORMAT, Mechanism
from turncredit.formats import read_json
from turncredit.results.csv_file import Row
from turncredit.results.experiment import Results

_OTHER = "other"  # a malformed turn, which is never planted


def mechanisms_in(folder: Path) -> Counter[str]:
    """Count the failed episodes in a folder's mistakes.json by the kind of their first mistake."""
    failures = read_json(folder / MISTAKES_FILE, MISTAKES_FORMAT)["failures"]
    return Counter(failure["mechanism"] or _OTHER for failure in failures)


def mistake_rows(results: Results, folder: Path) -> Iterator[Row]:
    """Yield CSV rows that compare the mistakes a base model makes with those it was taught.

    We plant mistakes in the demonstrations that it imitates. For each kind, such as a skipped
    look-up, a row has its share of the model's failures and its share of the planted mistakes.
    """
    counts, mix = mechanisms_in(folder), results.settings["mix"]
    for mechanism in (*map(str, Mechanism), _OTHER):
        yield {
            "id": f"{results.name}/{mechanism}",
            "mechanism": mechanism,
            "estimate": counts[mechanism] / counts.total() if counts else None,
            "mix": mix.get(mechanism, 0) / sum(mix.values()),
            "failures": counts.total(),
            **results.origin,
        }
