"""Split a benchmark's own tasks into those for training, evaluation, fine-tuning and tuning."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from turncredit.benchmarks.catalogue import TaskSource, specs
from turncredit.benchmarks.interface import TaskFacts
from turncredit.episodes.record import Episode
from turncredit.errors import InputError
from turncredit.section import BatchShape, Index, Section, one_or_more
from turncredit.seeding import seed_from

TaskId = Annotated[str, BeforeValidator(str)]  # YAML reads retail's ids as numbers
Category = Literal["base", "miss_func", "miss_param", "long_context"]


class TaskSettings(Section):
    """Which benchmark is played, and how its own tasks are split into training and held-out ones.

    The split applies to the benchmark's published tasks, and not to synthetic ones.
    """

    benchmark: str
    """`retail`, `airline`, `telecom` or `bfcl` for a benchmark's own tasks; `generated` or
    `generated_bfcl` for generated requests on retail's or BFCL's tools; or the path of your own
    Python file."""
    seed: Index
    """The random seed that draws the held-out tasks, and orders the rest."""
    held_out: list[TaskId]
    """The ids of tasks to hold out. Others are drawn until there are `evaluation.tasks`."""
    training: list[TaskId]
    """The only ids to train on. If empty, all the gradable tasks that are not held out."""
    ungradable: Index
    """How many ungradable tasks to hold out. They count in `success`, but not in `support`. A task
    is gradable if its gold calls change at least two values."""
    state_only: bool
    """Whether success on τ²-bench depends on the final state alone, as in the paper's retail."""
    train_without_judge: bool
    """Whether to train also on tasks with natural-language assertions, which go unchecked."""
    categories: Annotated[list[Category], Field(min_length=1)]
    """BFCL's categories to use: `base`, `miss_func`, `miss_param` and `long_context`. They are
    variants of 200 scenarios, and no scenario is on both sides of the split."""
    screen: BatchShape | None
    """A batch that is sampled first, so that training can prefer the tasks whose rewards vary."""
    files: Annotated[list[str], BeforeValidator(one_or_more)] = Field([])
    """The data files or folders that a benchmark file of your own reads."""

    @property
    def source(self) -> TaskSource:
        """The few of these settings that say which tasks to load, such as the benchmark's name."""
        return TaskSource.model_validate(self, from_attributes=True)

    @field_validator("benchmark")
    @classmethod
    def _known_or_a_file(cls, name: str) -> str:
        known = [*filter(None, (spec.generated for spec in specs().values())), *specs()]
        if name not in known and not (name.endswith(".py") and Path(name).is_file()):
            raise ValueError(f"expected {', '.join(known)}, or the path of a Python file")
        return name

    @field_validator("held_out", "training")
    @classmethod
    def _each_once(cls, tasks: list[str], info: ValidationInfo) -> list[str]:
        if len(set(tasks)) < len(tasks):
            raise ValueError(f"lists {max(tasks, key=tasks.count)} twice")
        if shared := set(tasks) & set(info.data.get("held_out", ())):
            raise ValueError(f"{min(shared)} is also under tasks.held_out")
        return tasks


class SetAside(Section):
    """How many scenarios are reserved for supervised fine-tuning, and for tuning the settings.

    A scenario is a benchmark's task with all its variants. The tuning run is called the pilot.
    """

    scenarios: int
    """How many scenarios are reserved for fine-tuning."""
    pilot_scenarios: int
    """How many further scenarios are reserved for the pilot's evaluation."""
    seed: int
    """The random seed that draws the reserved scenarios."""
    named: list[str]
    """The tasks that config names for another use, whose scenarios cannot be reserved."""


def held_out_tasks(facts: Mapping[str, TaskFacts], settings: TaskSettings, count: int) -> list[str]:
    """Choose the ids of `count` held-out tasks: those that `settings` names, and others at random.

    `facts` has every task of the benchmark, by id. No two drawn tasks are variants of one scenario.
    """
    for key in ("held_out", "training"):
        if absent := set(getattr(settings, key)) - facts.keys():
            raise InputError(f"tasks.{key}: {settings.benchmark} has no task {min(absent)!r}")
    chosen = list(settings.held_out)
    taken = {facts[task].family for task in (*chosen, *settings.training)}
    wanted = {False: settings.ungradable, True: count - settings.ungradable}
    for task in chosen:
        wanted[facts[task].gradable] -= 1
    for task in _shuffled(facts, "held_out", settings.seed):
        family, gradable = facts[task].family, facts[task].gradable
        if len(chosen) < count and wanted[gradable] > 0 and family not in taken:
            wanted[gradable] -= 1
            taken.add(family)
            chosen.append(task)
    if len(chosen) < count or not any(facts[task].gradable for task in chosen):
        raise InputError(f"evaluation.tasks: {settings.benchmark} cannot supply {count} to grade")
    return chosen


def held_out_sets(
    facts: Mapping[str, TaskFacts], settings: TaskSettings, count: int, last: int
) -> list[list[str]]:
    """Draw `last` + 1 sets of `count` held-out task ids, which share no task or variant of one."""
    sets = [held_out_tasks(facts, settings, count)]
    for _ in range(last):
        used = {facts[task].family for task in sets[-1]}
        facts = {task: known for task, known in facts.items() if known.family not in used}
        sets.append(held_out_tasks(facts, settings.model_copy(update={"held_out": []}), count))
    return sets


def training_pool(
    facts: Mapping[str, TaskFacts], settings: TaskSettings, held_out: Sequence[str], needed: int
) -> list[str]:
    """List the ids of the tasks that training may draw from: no held-out task, or variant of one.

    Fewer than `needed` is an InputError. The order is fixed by `settings.seed`, so that a trial
    batch can take the first few.
    """
    seen = {facts[task].family for task in held_out}
    for task in settings.training:
        if facts[task].family in seen:
            raise InputError(f"tasks.training: {task} is a variant of a held-out task")
    pool = list(settings.training) or [
        task
        for task in _shuffled(facts, "training", settings.seed)
        if facts[task].family not in seen
        and facts[task].gradable
        and (settings.train_without_judge or not facts[task].needs_judge)
    ]
    if len(pool) < needed:
        raise InputError(
            f"rollouts.tasks: {settings.benchmark} has only {len(pool)} of {needed} tasks to train "
            "on. Those with natural-language assertions count under `tasks.train_without_judge`."
        )
    return pool


def with_variance(screened: Iterable[Episode]) -> list[str]:
    """List the ids of the tasks whose episodes, among these, do not all have the same reward."""
    rewards = defaultdict(set)
    for episode in screened:
        rewards[episode.task_id].add(episode.training_support)
    return [task for task, values in rewards.items() if len(values) > 1]


def training_tasks(
    pool: Sequence[str], preferred: Sequence[str], count: int, *seed: int
) -> list[str]:
    """Draw `count` training task ids from `pool` by a random seed, the `preferred` ones first."""
    drawn = _shuffled(pool, "draw", *seed)
    return sorted(drawn, key=lambda task: task not in preferred)[:count]


def _shuffled(tasks: Iterable[str], purpose: str, *seed: int) -> list[str]:
    return sorted(tasks, key=lambda task: seed_from(purpose, *seed, task))


class Parts(NamedTuple):
    """A benchmark's tasks in three parts: for fine-tuning, for a tuning run (pilot), and the rest.

    All the variants of a task are in the same part.
    """

    fine_tuning: list[str]
    pilot: list[str]
    rest: dict[str, TaskFacts]  # for the held-out tasks and the updates


def set_aside(
    facts: Mapping[str, TaskFacts],
    scenarios: int,
    pilot_scenarios: int,
    seed: int,
    named: Sequence[str],
) -> Parts:
    """Split a benchmark's tasks at random: for fine-tuning, for a tuning run (pilot), and the rest.

    A scenario is a task with all its variants. Fine-tuning gets `scenarios` of them, and the pilot
    `pilot_scenarios`. A scenario with one of the `named` tasks stays in the rest.
    """
    taken = {facts[task].family for task in named if task in facts}
    free = {known.family for known in facts.values() if known.gradable} - taken
    if len(free) < scenarios + pilot_scenarios:
        raise InputError(
            f"fine_tuning: {scenarios} + {pilot_scenarios} scenarios are asked for, "
            f"but the benchmark has {len(free)} to give"
        )
    drawn = _shuffled(free, "set_aside", seed)
    tuning, pilot = drawn[:scenarios], drawn[scenarios : scenarios + pilot_scenarios]

    def tasks_of(families: Sequence[str]) -> list[str]:
        return [t for t, known in facts.items() if known.gradable and known.family in families]

    rest = {t: known for t, known in facts.items() if known.family not in (*tuning, *pilot)}
    return Parts(tasks_of(tuning), tasks_of(pilot), rest)
