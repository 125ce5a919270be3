"""The stage that turns one seed's rollouts into one arm's advantage for every turn."""

import random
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
from turncredit.credit.storage import ANNOTATIONS_FILE, CREDIT_FILE, read_annotations, write_credit
from turncredit.episodes.record import Episode
from turncredit.episodes.storage import EPISODES_FILE, read_episodes
from turncredit.section import Section
from turncredit.seeding import seed_from
from turncredit.stages.context import StageContext
from turncredit.user_code import is_user_file, load_keyed


class SchemeFiles(Section):
    """The hashes of a user's credit scheme and its data, so that an edit to either reruns it.

    All the fields are empty for a built-in scheme.
    """

    sources: dict[str, str] = Field({})
    """The digest of the scheme's file, and of each of the user's modules that it imports."""
    files: dict[str, str] = Field({})
    """The SHA-256 of each data file that the scheme may read, by path."""
    folders: list[str] = Field([])
    """The data folders whose every file is listed in `files`."""


class CreditSettings(SchemeFiles):
    """The settings for computing per-turn advantages by one method, on one seed's rollouts."""

    rule: CreditRule
    """The arm's reward, its credit scheme with any options, and controls such as a shuffle."""
    seed: int
    """The seed of the rollouts, from which the global random generators are seeded."""
    max_tokens: int | None = Field(None, exclude_if=lambda limit: limit is None)
    """Longer episodes are not trained on, and so are left out of their groups. None: no limit."""


def credit(settings: CreditSettings, context: StageContext, out: Path) -> None:
    """Compute an advantage for every turn of one seed's training rollouts, by one credit scheme.

    A scheme that the user wrote is run twice, and is refused if its advantages differ.
    Reads the input folder `rollouts`, and `annotations` if the scheme has an `annotate` function,
    such as a critic, that was run beforehand.
    Writes `advantages.parquet`, with a row for each episode, and `credit.json`, which summarises
    how the credit is spread over turns.
    """
    episodes = read_episodes(context.inputs["rollouts"] / EPISODES_FILE)
    first = _assign(settings, episodes, context.inputs, out)
    if is_user_file(settings.rule.scheme):
        with TemporaryDirectory() as discarded:
            second = _assign(settings, episodes, context.inputs, Path(discarded))
        require_repeatable(settings.rule.scheme, episodes, first, second)


def load_scheme(
    name: str, keyed: SchemeFiles, seed: int, only: str | None = None, given: Iterable[Path] = ()
) -> ModuleType:
    """Seed the global random generators, and import a built-in credit scheme or a user's file.

    The seeding makes a scheme that draws random numbers give the same advantages after each load. A
    user's file must still match `keyed`, the hashes of its code and data under which its results
    are cached. With `only`, just the code of the function of that name is compared. `given` lists
    further folders that the file may read.
    """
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
    assigned = assign_credit(trained, deepcopy(rule), scheme, deepcopy(annotations))
    write_profile(assigned, groups_in(trained, rule, annotations), scheme, out)
    credits = [  # an overlong episode keeps these zeros
        Credit(e.task_id, e.replicate, float(reward), 0.0, np.zeros(len(e.turns)), False)
        for e, reward in zip(episodes, rewards_of(episodes, rule.reward), strict=True)
    ]
    for index, episode_credit in zip(kept, assigned, strict=True):
        credits[index] = episode_credit
    write_credit(credits, out / CREDIT_FILE)
    return [credit.turn_advantages for credit in credits]
