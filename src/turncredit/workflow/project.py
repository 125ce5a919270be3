"""Give the Snakemake rules their settings from config/, and build a `Job` for each job."""

import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from turncredit.errors import InputError, exit_with_message
from turncredit.settings.arms import Arm
from turncredit.settings.layers import unknown
from turncredit.settings.study import Study, load_study
from turncredit.store.artifact import key_of
from turncredit.store.keys import code_digests, digest_of_module
from turncredit.workflow import keys, stage_settings
from turncredit.workflow.comparisons import Comparison, comparison_named
from turncredit.workflow.job import Job, Outputs
from turncredit.workflow.links import RUNS

Wildcards = Mapping[str, str]


class Project:
    """Reads config/ with the command line's overrides, and turns Snakemake's jobs into ours."""

    def __init__(self, overrides: Mapping[str, Any]) -> None:
        self.overrides = json.loads(json.dumps(overrides, default=str))
        self.default = load_study(Path("config"), overrides)  # the scale that fills results/
        self._studies = {self.default.run.scale: self.default}
        self._comparisons: dict[tuple[str, str], Comparison] = {}

    def study(self, wildcards: Wildcards) -> Study:
        """Return config/'s settings for the scale (such as `laptop`) in a job's wildcards."""
        scale = wildcards.get("scale") or self.default.run.scale
        if scale not in self._studies:
            self._studies[scale] = load_study(Path("config"), self.overrides | {"scale": scale})
        return self._studies[scale]

    def comparison(self, wildcards: Wildcards, name: str | None = None) -> Comparison:
        """Return the settings and arms of the experiment `name`, or of the one in the wildcards."""
        study, name = self.study(wildcards), name or wildcards["experiment"]
        if (study.run.scale, name) not in self._comparisons:
            self._comparisons[study.run.scale, name] = comparison_named(study, name)
        return self._comparisons[study.run.scale, name]

    def arm(self, wildcards: Wildcards) -> Arm:
        """Return the reward, credit scheme and options of the arm that a job's wildcards name."""
        arms, name = self.comparison(wildcards).arms, wildcards["arm"]
        if name not in arms:
            folder = RUNS / wildcards["scale"] / wildcards["experiment"]
            raise InputError(f"{folder}: {unknown('arm', name, list(arms))}")
        return arms[name]

    def param(self, function: Callable[..., Any], **fixed: Any) -> Callable[[Wildcards], Any]:
        """Wrap `function` so that Snakemake can call it with a job's wildcards, as a rule's param.

        Its arguments are filled in by name: `study`, `experiment`, `arm`, any wildcard, or `fixed`.
        The value is plain JSON, since Snakemake notices no change in other objects. It is worked
        out once, so that an edit during a run cannot change it.
        """
        names = [name for name in inspect.signature(function).parameters if name not in fixed]

        @cache
        def value_at(items: tuple[tuple[str, str], ...]) -> Any:
            given = {name: self._argument(name, dict(items)) for name in names}
            return to_jsonable_python(function(**given, **fixed))

        return exit_with_message()(lambda wildcards: value_at(tuple(wildcards.items())))

    def job(
        self, rule: str, wildcards: Any, params: Any, input: Any, output: Any, outputs: Outputs
    ) -> Job:
        """Build a `Job` from Snakemake's values, and work out which cached folders it needs."""
        wildcards, params = dict(wildcards.items()), dict(params.items())
        named = {
            name: [given] if isinstance(given, str) else given for name, given in input.items()
        }
        inputs = {name: list(map(Path, named[name])) for name in named if name != "stamp"}
        experiment = self.comparison(wildcards).experiment if "experiment" in wildcards else None
        study, code = self.study(wildcards), params.pop("code")
        job = Job(rule, wildcards, code, inputs, Path(output[0]), study, experiment, outputs)
        try:
            job.artifacts = dict(getattr(keys, code["keys"])(job, **params))
        except ValidationError as invalid:
            error = invalid.errors()[0]
            place = ".".join(map(str, error["loc"]))
            raise InputError(f"rule {rule}: params: {place}: {error['msg']}") from invalid
        except TypeError as error:  # a param that is missing, or that nothing would read
            raise InputError(f"rule {rule}: params: {error}") from error
        return job

    def _argument(self, name: str, wildcards: Wildcards) -> Any:
        match name:
            case "study":
                return self.study(wildcards)
            case "comparison":
                return self.comparison(wildcards)
            case "experiment":
                return self.comparison(wildcards).experiment
            case "arm":
                return self.arm(wildcards)
            case "wildcards":
                return wildcards
        return wildcards[name]


def code_param(keys_function: str, module: str, loads: Iterable[str]) -> dict[str, Any]:
    """Build a Snakemake rule's param `code`, a dict with a hash that makes a code edit rerun it.

    `module` holds the function that computes the rule's outputs, and `loads` are the modules that
    it imports dynamically. `keys_function` names the function of `keys.py` that works out where
    those outputs are cached.
    """
    loads = sorted(set(loads))
    digest = _digest_of_code(module, *loads)
    return {"keys": keys_function, "module": module, "loads": loads, "digest": digest}


@cache
def _digest_of_code(*modules: str) -> str:
    # These three turn a job's params into its artifacts' settings and inputs.
    planning = (keys.__name__, stage_settings.__name__, Job.__module__)
    return key_of([*map(digest_of_module, planning), code_digests(modules)])
