"""config/arms.yaml."""

from dataclasses import dataclass, replace
from importlib import import_module
from pkgutil import iter_modules

from turncredit.credit.no_progress import NoProgressRule
from turncredit.settings.claims import BASE
from turncredit.settings.layers import Layer, blame, unknown, validate
from turncredit.settings.section import Name, Positive, Section


class _SchemeArm(Section):
    reward: str
    scheme: str
    lr_scale: Positive = 1.0
    no_progress: NoProgressRule | None = None
    optional: bool = False


class _ShuffleArm(Section):
    shuffle_of: str
    optional: bool = False


@dataclass(frozen=True)
class Arm:
    reward: str
    scheme: str
    lr_scale: float = 1.0
    no_progress: NoProgressRule | None = None  # None: the experiment's rule
    controls: tuple[str, ...] = ()
    optional: bool = False  # left out of `arms: all`


def read_arms(file: Layer) -> dict[str, Arm]:
    names = list(validate(dict[Name, object], [file]))
    if BASE in names:
        raise blame([file], (BASE,), "this name is reserved for the untrained policy")
    entries = {name: file.under(name) for name in names}
    plain = {n: _scheme_arm(e) for n, e in entries.items() if "shuffle_of" not in e.values}
    arms = {}
    for name, entry in entries.items():
        if name in plain:
            arms[name] = Arm(**dict(plain[name]))
            continue
        shuffle = validate(_ShuffleArm, [entry])
        original = shuffle.shuffle_of
        if original not in plain:
            cause = unknown("arm", original, list(plain))
            raise blame([entry], ("shuffle_of",), "names a shuffle" if original in names else cause)
        arms[name] = replace(
            Arm(**dict(plain[original])), controls=("shuffle",), optional=shuffle.optional
        )
    return arms


def _scheme_arm(entry: Layer) -> _SchemeArm:
    arm = validate(_SchemeArm, [entry])
    for key, name in (("reward", arm.reward), ("scheme", arm.scheme)):
        known = [m.name for m in iter_modules(import_module(f"turncredit.credit.{key}s").__path__)]
        if name not in known:
            raise blame([entry], (key,), unknown(key, name, known))
    return arm
