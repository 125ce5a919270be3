"""Make config/public_logs/*.parquet again: `python -m turncredit.cli.remeasure [FOLDER]`."""

from pathlib import Path
from typing import Annotated

import typer

from turncredit.errors import InputError, exit_with_message
from turncredit.results.log_pool import write_pool
from turncredit.settings.public_logs import LIST_FILE, Supply, committed_measures, read_public_logs
from turncredit.stages.public_logs import COMMITTED, PublicLogSettings, measured
from turncredit.store.wheels import benchmark_for_command


def remeasure(folder: Annotated[str | None, typer.Argument()] = None) -> None:
    """Recompute the stored per-episode statistics of published agent logs, such as call counts.

    The logs are listed in config/public_logs.yaml, and those that FOLDER lacks are downloaded. The
    statistics go to config/public_logs/*.parquet.
    """
    listing = Path("config", LIST_FILE)
    if not (listed := read_public_logs(listing.parent)):
        raise InputError(f"{listing}: is missing or empty. Run this in a study's root")
    for benchmark, logs in listed.items():
        settings = PublicLogSettings.of(benchmark, logs, Supply(folder=folder or None), None)
        if not (pool := measured(settings, benchmark_for_command)):
            raise InputError(f"{listing}: a log of {benchmark} is neither in a folder nor online")
        file = committed_measures(benchmark)
        file.parent.mkdir(exist_ok=True)
        write_pool(pool._replace(route=COMMITTED), file)
        print(f"{file}: {len(pool.measures)} episodes")


if __name__ == "__main__":
    with exit_with_message():
        typer.run(remeasure)
