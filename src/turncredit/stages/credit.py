"""One arm's advantages for one seed's rollouts."""

import json
import random
import subprocess
import sys
from collections.abc import Iterable, Mapping
from copy import deepcopy
from importlib import import_module
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

import numpy as np
from pydantic import Field

from turncredit.credit.assign import (
    Credit,
    CreditRule,
    assign_credit,
    groups_in,
    rewards_of,
    scheme_module,
)
from turncredit.credit.checks import require_repeatable
from turncredit.credit.group import Floats
from turncredit.credit.profile import write_profile
from turncredit.credit.storage import (
    ANNOTATIONS_FILE,
    CREDIT_FILE,
    read_annotations,
    read_credit,
    write_credit,
)
from turncredit.episodes.record import Episode
from turncredit.episodes.storage import EPISODES_FILE, read_episodes
from turncredit.errors import InputError
from turncredit.section import Section
from turncredit.seeding import seed_from
from turncredit.stages.context import StageContext
from turncredit.user_code import is_user_file, load_keyed

_repeated_elsewhere = set[str]()  # once a job is enough, since an interpreter is slow to start


class SchemeFiles(Section):
    """What keys a user's scheme. A built-in has neither."""

    sources: dict[str, str] = Field({})  # its digest, and those of the modules that it imports
    files: dict[str, str] = Field({})  # the hashes of its data
    folders: list[str] = Field([])  # of which those are all the files


class CreditSettings(SchemeFiles):
    rule: CreditRule
    seed: int
    # Longer episodes are left out of the update, and so of their groups. None: none can be longer.
    max_tokens: int | None = Field(None, exclude_if=lambda limit: limit is None)


def credit(settings: CreditSettings, context: StageContext, out: Path) -> None:
    """A user's scheme runs again, to show that it repeats. The first time, in a new interpreter."""
    scheme, inputs = settings.rule.scheme, context.inputs
    episodes = read_episodes(inputs["rollouts"] / EPISODES_FILE)
    first = _assign(settings, episodes, inputs, out)
    if is_user_file(scheme):
        alike = repr((settings.sources, settings.files, settings.rule.options))
        again = _assign if alike in _repeated_elsewhere else _assign_elsewhere
        with TemporaryDirectory() as apart:
            require_repeatable(
                scheme, episodes, first, again(settings, episodes, inputs, Path(apart))
            )
        _repeated_elsewhere.add(alike)


def load_scheme(
    name: str, keyed: SchemeFiles, seed: int, only: str | None = None, given: Iterable[Path] = ()
) -> ModuleType:
    """In the same state each time, so that a scheme gives the same values to its controls."""
    random.seed(seed_from("scheme", seed))
    np.random.seed(seed_from("scheme", seed) % 2**32)  # noqa: NPY002
    if is_user_file(name):
        return load_keyed(name, keyed.sources, only, keyed.files, keyed.folders, given)
    return import_module(scheme_module(name))


def _assign(
    settings: CreditSettings, episodes: list[Episode], inputs: Mapping[str, Path], out: Path
) -> list[Floats]:
    rule, annotated = settings.rule, inputs.get("annotations")
    annotations = read_annotations(annotated / ANNOTATIONS_FILE) if annotated else []
    scheme = load_scheme(rule.scheme, settings, settings.seed)
    limit = settings.max_tokens or inf
    kept = [index for index, episode in enumerate(episodes) if episode.token_count <= limit]
    trained, annotations = [episodes[i] for i in kept], [annotations[i] for i in kept if annotated]
    given = assign_credit(trained, deepcopy(rule), scheme, deepcopy(annotations))
    write_profile(given, groups_in(trained, rule, annotations), scheme, out)
    credits = [
        Credit(e.task_id, e.replicate, float(reward), 0.0, np.zeros(len(e.turns)), False)
        for e, reward in zip(episodes, rewards_of(episodes, rule.reward), strict=True)
    ]
    for index, own in zip(kept, given, strict=True):
        credits[index] = own
    write_credit(credits, out / CREDIT_FILE)
    return [credit.turn_advantages for credit in credits]


def _assign_elsewhere(
    settings: CreditSettings, episodes: list[Episode], inputs: Mapping[str, Path], out: Path
) -> list[Floats]:
    """Forked jobs share their objects' addresses, on which the order of a set can depend."""
    told = json.dumps([settings.model_dump(mode="json"), dict(inputs), out], default=str)
    command = [sys.executable, "-P", "-m", __name__]
    run = subprocess.run(command, input=told.encode(), capture_output=True)
    if run.returncode:
        cause = run.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"{settings.rule.scheme}: a second run, in a new process, failed. {cause}")
    return [credit.turn_advantages for credit in read_credit(out / CREDIT_FILE)]


def _assign_as_told() -> None:
    settings, names, out = json.load(sys.stdin)
    inputs = {name: Path(folder) for name, folder in names.items()}
    episodes = read_episodes(inputs["rollouts"] / EPISODES_FILE)
    _assign(CreditSettings(**settings), episodes, inputs, Path(out))


if __name__ == "__main__":
    _assign_as_told()
