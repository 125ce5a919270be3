"""The schema of config/arms.yaml, and what can be known about a scheme without running it.

An arm is one way to train: a reward, and a scheme that shares an episode's advantage among turns.
"""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, JsonValue

from turncredit.benchmarks.catalogue import Spec
from turncredit.credit import rewards, schemes
from turncredit.credit.assign import NoProgressRule
from turncredit.credit.tracks import Track
from turncredit.errors import InputError
from turncredit.section import Name, Positive, Section, one_or_more
from turncredit.settings.evaluations import BASE
from turncredit.settings.layers import Layer, blame, require_known, unknown, validate
from turncredit.syntax import defines, parse_file
from turncredit.user_code import is_user_file

Shuffle = Literal["all", "within_type"]

_SHUFFLES: dict[Shuffle, str] = {"all": "shuffle", "within_type": "shuffle_within_type"}
_EVEN_SCHEMES = ("uniform", "all_turns", "rloo", "dr_grpo", "light_failures")
_TERMINAL_SCHEMES = (*_EVEN_SCHEMES, "all_calls", "visible", "writes", "policy_gradient")
_GOLD_READ_SCHEMES = ("gold_reads", "writes_gold_reads", "writes_random_reads")
_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")


def _as_number(value: Any) -> Any:
    """Convert a number such as 1e-3, which YAML 1.1 reads as text, to a float."""
    return float(value) if isinstance(value, str) and _EXPONENT.fullmatch(value) else value


_Option = Annotated[JsonValue, BeforeValidator(_as_number)]
_Values = Annotated[list[_Option], Field(min_length=1, max_length=20)]


class SchemeEntry(Section):
    """An entry of `arms.yaml` that defines an arm (a way to train) by a credit scheme."""

    scheme: str
    """The name of a built-in scheme, or the path of your own Python file."""
    reward: str = "support"
    """An episode's reward: `support`, the share of the task's required changes that were made; the
    benchmark's official `success`; or `ternary`, which is support at three levels."""
    lr_scale: Positive = 1.0
    """A factor on the arm's learning rate."""
    no_progress: NoProgressRule | None = None
    """What becomes of an episode's advantage when the scheme credits no turn: `spread`, `last` or
    `drop`. With null, the experiment's `no_progress`."""
    optional: bool = False
    """Whether `arms: all` leaves the arm out."""
    options: dict[str, _Option] = Field({})
    """Keyword arguments for the scheme's function `credit`."""
    files: Annotated[list[str], BeforeValidator(one_or_more)] = Field([])
    """Other files or folders that the scheme reads, so that an edit to them trains it again."""
    shuffle: Shuffle = "all"
    """How the arm's shuffled control permutes an episode's credit: among `all` turns, or
    `within_type`, which keeps calls apart from speech."""
    aggregation: Literal["turn", "token"] | None = None
    """Whether this arm's loss is averaged by `turn` or by `token`. With null, as the experiment's
    `update.aggregation` says."""
    track: Track | None = None
    """What the scheme is shown: the `terminal` reward alone, or the `turn_rewards` too. With null,
    a built-in scheme gets what it needs, and your own gets `turn_rewards`."""
    sweep: Annotated[dict[str, _Values], Field(max_length=1)] = Field({})
    """One of the scheme's options and up to 20 values for it, as `{OPTION: [VALUES]}`. `trial.csv`
    and `fidelity.csv` get a row for each value."""


class ShuffleEntry(Section):
    """An entry of `arms.yaml` that permutes another arm's credit among each episode's turns."""

    shuffle_of: str
    """The arm whose credit is permuted. All its other settings are kept."""
    shuffle: Shuffle | None = None
    """Whether to permute among `all` turns or `within_type`. With null, as that arm says."""
    optional: bool = False
    """Whether `arms: all` leaves the arm out."""


@dataclass(frozen=True)
class Arm:
    """One of the training methods that are compared: a reward, and a credit scheme with options.

    The scheme divides an episode's advantage among its turns. `controls` then alter that credit for
    an ablation, for example by shuffling it. `SchemeEntry` describes the other fields.
    """

    reward: str
    scheme: str
    lr_scale: float = 1.0
    no_progress: NoProgressRule | None = None
    controls: tuple[str, ...] = ()
    """The controls, such as `shuffle` or `flatten`, that alter the scheme's credit, in order."""
    optional: bool = field(default=False, compare=False)
    options: dict[str, Any] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    shuffle: Shuffle = "all"
    aggregation: str | None = None
    track: Track | None = None
    sweep: dict[str, list[Any]] = field(default_factory=dict, compare=False)

    @property
    def sees(self) -> Track:
        """Which rewards the arm's credit scheme reads: `terminal` only, or `turn_rewards` too."""
        return self.track or ("terminal" if self.scheme in _TERMINAL_SCHEMES else "turn_rewards")

    def variants(self, name: str) -> dict[str, "Arm"]:
        """Expand a hyperparameter sweep into a copy of the arm for each value in `sweep`.

        The copies are named `NAME-OPTION-VALUE`. Without a sweep, the result is `{name: self}`.
        """
        arms = {}
        for option, values in self.sweep.items():
            for value in values:
                options = self.options | {option: value}
                arms[f"{name}-{option}-{_as_name(value)}"] = replace(self, options=options)
        return arms or {name: self}

    @property
    def credits_evenly(self) -> bool:
        """Whether all turns of an episode get the same credit, so a shuffle changes nothing."""
        return self.scheme in _EVEN_SCHEMES

    def obstacle_on(self, spec: Spec) -> str | None:
        """Say why the arm cannot run on this benchmark, or return None if it can."""
        if self.scheme in (*_GOLD_READ_SCHEMES, "oracle") and self.sees == "terminal":
            return "it needs the gold calls, which `track: terminal` withholds"
        if self.scheme in _GOLD_READ_SCHEMES and not spec.has_gold_reads:
            return "gold reads are known only on retail and airline"
        if self.scheme == "oracle" and not spec.has_references:
            return "that benchmark has no gold calls"
        if self.scheme == "writes" and not spec.declares_writes:
            return "that benchmark declares no write tools, so the arm would repeat `visible`"
        return None

    def shuffled(self) -> "Arm":
        """Return the control arm that permutes this arm's credit among each episode's turns."""
        return replace(self, controls=(*self.controls, _SHUFFLES[self.shuffle]))


def require_applicable(arms: Mapping[str, Arm], experiment: str, spec: Spec) -> None:
    """Raise InputError if one of these arms' credit schemes needs what the benchmark lacks.

    Such an arm would otherwise give the same credit as another, in silence.
    """
    benchmark = spec.name if spec.has_references else "your benchmark"
    for name, arm in arms.items():
        if obstacle := arm.obstacle_on(spec):
            raise InputError(
                f"config: {experiment}: the arm {name} cannot run on {benchmark}: {obstacle}. "
                "Take it out of `arms`"
            )


def _as_name(value: Any) -> str:
    """Spell an option's value so that it can be part of an arm's name and of a path."""
    return re.sub(r"[^a-z0-9.+-]+", "_", str(value).lower())[:40]


def read_arms(file: Layer) -> dict[str, Arm]:
    """Check the entries of arms.yaml, and return them as arms by name, in the file's order."""
    entries = {name: file.under(name) for name in validate(dict[Name, object], [file])}
    if BASE in entries:
        raise blame([file], [BASE], "this name is reserved for the untrained policy")
    plain = {n: _scheme_arm(e) for n, e in entries.items() if "shuffle_of" not in e.values}
    arms = dict(plain)
    for name in (name for name in entries if name not in plain):
        entry = validate(ShuffleEntry, [entries[name]])
        if entry.shuffle_of in entries.keys() - plain.keys():
            raise blame([file], [name, "shuffle_of"], "names a shuffle")
        require_known([file], [name, "shuffle_of"], "arm", entry.shuffle_of, plain)
        original = plain[entry.shuffle_of]
        how = entry.shuffle or original.shuffle
        arms[name] = replace(original, shuffle=how, optional=entry.optional, sweep={}).shuffled()
    return {name: arms[name] for name in entries}


def _scheme_arm(entry: Layer) -> Arm:
    """Read an entry that names a scheme. The scheme's file is parsed to check it, and never run."""
    arm = validate(SchemeEntry, [entry])
    require_known([entry], ["reward"], "reward", arm.reward, _modules_in(rewards))
    if not is_user_file(arm.scheme) and arm.scheme not in _modules_in(schemes):
        cause = unknown("scheme", arm.scheme, _modules_in(schemes))
        raise blame([entry], ["scheme"], f"{cause}. A file's name ends in .py")
    if not _file_of(arm.scheme).is_file():
        cause = f"no file {arm.scheme}; paths start from the Snakefile's folder"
        raise blame([entry], ["scheme"], cause)
    tree = parse_file(_file_of(arm.scheme))
    if not defines(tree, "credit"):
        raise blame([entry], ["scheme"], f"{arm.scheme} defines no function credit(group)")
    for statement in tree.body:
        match statement:
            case ast.FunctionDef("credit", ast.arguments(kwarg=None) as given):
                taken = [a.arg for a in (*given.posonlyargs, *given.args, *given.kwonlyargs)][1:]
                for key in ("options", "sweep"):
                    for option in getattr(arm, key):
                        require_known([entry], [key, option], "option", option, taken)
    for option, values in arm.sweep.items():
        if len({*map(_as_name, values)}) < len(values):
            raise blame([entry], ["sweep", option], "lists two values that would have one name")
    return Arm(**dict(arm))


@cache
def _modules_in(package: ModuleType) -> list[str]:
    return [module.name for module in iter_modules(package.__path__)]


def has_annotation(scheme: str) -> bool:
    """Whether a credit scheme's file defines the optional function `annotate`.

    That function does costly work once for each batch of episodes, such as asking an LLM judge.
    """
    return defines(parse_file(_file_of(scheme)), "annotate")


def _file_of(scheme: str) -> Path:
    return Path(scheme) if is_user_file(scheme) else Path(schemes.__path__[0], f"{scheme}.py")
