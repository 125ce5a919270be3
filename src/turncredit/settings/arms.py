"""config/arms.yaml, and what can be known about a scheme without running it."""

import ast
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, JsonValue

from turncredit.benchmarks.catalogue import Spec
from turncredit.credit import schemes
from turncredit.credit.assign import NoProgressRule
from turncredit.credit.tracks import Track
from turncredit.errors import InputError
from turncredit.section import Name, Positive, Section, one_or_more
from turncredit.settings.claims import BASE
from turncredit.settings.layers import Layer, blame, unknown, validate
from turncredit.syntax import defines, parse_file
from turncredit.user_code import is_user_file

Shuffle = Literal["all", "within_type"]

_SHUFFLES: dict[Shuffle, str] = {"all": "shuffle", "within_type": "shuffle_within_type"}
_EVEN_SCHEMES = ("uniform", "all_turns", "rloo", "dr_grpo", "light_failures")
_TERMINAL_SCHEMES = (*_EVEN_SCHEMES, "all_calls", "visible", "writes", "policy_gradient")
_GOLD_READ_SCHEMES = ("gold_reads", "writes_gold_reads", "writes_random_reads")
_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")


def _as_number(value: Any) -> Any:
    """YAML 1.1 reads 1e-3 as text."""
    return float(value) if isinstance(value, str) and _EXPONENT.fullmatch(value) else value


_Option = Annotated[JsonValue, BeforeValidator(_as_number)]
_Values = Annotated[list[_Option], Field(min_length=1, max_length=20)]


class _SchemeArm(Section):
    scheme: str
    reward: str = "support"
    lr_scale: Positive = 1.0
    no_progress: NoProgressRule | None = None
    optional: bool = False
    options: dict[str, _Option] = Field({})
    files: Annotated[list[str], BeforeValidator(one_or_more)] = Field([])
    shuffle: Shuffle = "all"
    aggregation: Literal["turn", "token"] | None = None
    track: Track | None = None
    sweep: Annotated[dict[str, _Values], Field(max_length=1)] = Field({})


class _ShuffleArm(Section):
    shuffle_of: str
    shuffle: Shuffle | None = None
    optional: bool = False


@dataclass(frozen=True)
class Arm:
    reward: str
    scheme: str  # a built-in's name, or the path of a user's file
    lr_scale: float = 1.0
    no_progress: NoProgressRule | None = None  # None: the experiment's rule
    controls: tuple[str, ...] = ()
    optional: bool = field(default=False, compare=False)  # left out of `arms: all`
    options: dict[str, Any] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)  # that the scheme reads
    shuffle: Shuffle = "all"  # how its control is shuffled
    aggregation: str | None = None  # None: the experiment's
    track: Track | None = None  # None: the least that its scheme is known to need
    sweep: dict[str, list[Any]] = field(default_factory=dict, compare=False)  # for trials

    @property
    def sees(self) -> Track:
        """What its scheme is handed."""
        return self.track or ("terminal" if self.scheme in _TERMINAL_SCHEMES else "turn_rewards")

    def variants(self, name: str) -> dict[str, "Arm"]:
        """An arm for each value of its sweep, or else itself."""
        return {
            f"{name}-{option}-{_spelt(value)}": replace(
                self, options=self.options | {option: value}
            )
            for option, values in self.sweep.items()
            for value in values
        } or {name: self}

    @property
    def credits_evenly(self) -> bool:
        """Whether every turn of every episode gets the same, so that a shuffle changes nothing."""
        return self.scheme in _EVEN_SCHEMES

    def obstacle_on(self, spec: Spec) -> str | None:
        """Why the arm cannot run on this benchmark, or None if it can."""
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
        """The arm's own shuffled control."""
        return replace(self, controls=(*self.controls, _SHUFFLES[self.shuffle]))


def require_applicable(arms: Mapping[str, Arm], experiment: str, spec: Spec) -> None:
    """Refuse an arm that would silently credit as another does, for want of what it needs."""
    benchmark = spec.name if spec.has_references else "your benchmark"
    for name, arm in arms.items():
        if obstacle := arm.obstacle_on(spec):
            raise InputError(
                f"config: {experiment}: the arm {name} cannot run on {benchmark}: {obstacle}. "
                "Take it out of `arms`"
            )


def _spelt(value: Any) -> str:
    return re.sub(r"[^a-z0-9.+-]+", "_", str(value).lower())[:40]


def read_arms(file: Layer) -> dict[str, Arm]:
    """The arms of config/arms.yaml, checked."""
    names = list(validate(dict[Name, object], [file]))
    if BASE in names:
        raise blame([file], (BASE,), "this name is reserved for the untrained policy")
    entries = {name: file.under(name) for name in names}
    plain = {n: _scheme_arm(e) for n, e in entries.items() if "shuffle_of" not in e.values}
    arms = {}
    for name, entry in entries.items():
        if name in plain:
            arms[name] = plain[name]
            continue
        shuffle = validate(_ShuffleArm, [entry])
        if (original := plain.get(shuffle.shuffle_of)) is None:
            cause = unknown("arm", shuffle.shuffle_of, list(plain))
            cause = "names a shuffle" if shuffle.shuffle_of in names else cause
            raise blame([entry], ("shuffle_of",), cause)
        how = shuffle.shuffle or original.shuffle
        arms[name] = replace(original, shuffle=how, optional=shuffle.optional, sweep={}).shuffled()
    return arms


def _scheme_arm(entry: Layer) -> Arm:
    arm = validate(_SchemeArm, [entry])
    for key, name in (("reward", arm.reward), ("scheme", arm.scheme)):
        known = [m.name for m in iter_modules(import_module(f"turncredit.credit.{key}s").__path__)]
        if name not in known and not (key == "scheme" and is_user_file(name)):
            hint = ". A file's name ends in .py" if key == "scheme" else ""
            raise blame([entry], (key,), unknown(key, name, known) + hint)
    check_scheme(arm.scheme, arm.options, entry)
    check_scheme(arm.scheme, arm.sweep, entry, "sweep")
    for option, values in arm.sweep.items():
        if len({*map(_spelt, values)}) < len(values):
            raise blame([entry], ("sweep", option), "lists two values that would have one name")
    return Arm(**dict(arm))


def check_scheme(scheme: str, options: Collection[str], entry: Layer, key: str = "options") -> None:
    """Refuse a scheme that is missing or does not take these options, without running it."""
    if is_user_file(scheme) and not Path(scheme).is_file():
        raise blame(
            [entry], ("scheme",), f"no file {scheme}; paths start from the Snakefile's folder"
        )
    tree = parse_file(_file_of(scheme))
    if not defines(tree, "credit"):
        raise blame([entry], ("scheme",), f"{scheme} defines no function credit(group)")
    for statement in tree.body:
        match statement:
            case ast.FunctionDef("credit", ast.arguments(kwarg=None) as given):
                taken = [a.arg for a in (*given.posonlyargs, *given.args, *given.kwonlyargs)][1:]
                for name in (name for name in options if name not in taken):
                    raise blame([entry], (key, name), unknown("option", name, taken))


def has_annotation(scheme: str) -> bool:
    """Whether it defines `annotate`."""
    return defines(parse_file(_file_of(scheme)), "annotate")


def _file_of(scheme: str) -> Path:
    return Path(scheme) if is_user_file(scheme) else Path(schemes.__path__[0], f"{scheme}.py")


def at_update(arm: str, update: int) -> str:
    """An arm's name after this many updates. No name in arms.yaml can hold a hyphen."""
    return arm if update == 1 else f"{arm}-update{update}"
