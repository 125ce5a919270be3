"""The artifacts that give one arm its credit on a batch."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from turncredit.credit.assign import CreditRule, reward_module, scheme_module
from turncredit.settings.arms import Arm, has_annotation
from turncredit.settings.experiment import Experiment
from turncredit.stages.annotate import AnnotateSettings
from turncredit.stages.credit import CreditSettings
from turncredit.store.artifact import Artifact
from turncredit.store.keys import staged, user_key
from turncredit.user_code import OPENED_UNSEEN, is_user_file


class ArmCredit:
    """The scheme's files are read once, for all seeds."""

    def __init__(
        self, data: Path, arm: Arm, experiment: Experiment, task_modules: Sequence[str]
    ) -> None:
        self._data, self._arm, self._task_modules = data, arm, task_modules
        no_progress = experiment.no_progress_rule(arm)
        self._rule = CreditRule(
            arm.reward, arm.scheme, no_progress, arm.controls, arm.options, arm.sees
        )
        update = experiment.update
        can_be_overlong = experiment.sampling.max_episode_tokens > update.max_tokens
        excludes = can_be_overlong and update.overlong == "exclude"
        self._max_tokens = update.max_tokens if excludes else None
        named = (
            o for o in arm.options.values() if isinstance(o, str) and o.endswith(OPENED_UNSEEN)
        )
        self._credit = user_key(arm.scheme, [*arm.files, *filter(os.path.isfile, named)])
        annotates = has_annotation(arm.scheme)
        self._annotate = user_key(arm.scheme, arm.files, only="annotate") if annotates else None

    def artifact(self, label: str, rollouts: Artifact) -> Artifact:
        """Its advantages, after the annotations that its scheme needs."""
        inputs = {"rollouts": rollouts}
        if self._annotate:
            inputs["annotations"] = self._annotations(rollouts, *self._annotate)
        own, imported = self._credit
        settings = CreditSettings(
            rule=self._rule, seed=rollouts.settings["seed"], max_tokens=self._max_tokens, **own
        )
        stem = self._data / "credit" / label / rollouts.stem.name
        return staged(stem, "credit:credit", settings, inputs, [*self._rule.modules, *imported])

    def _annotations(
        self, rollouts: Artifact, own: dict[str, Any], imported: list[str]
    ) -> Artifact:
        """Named after the scheme, since its arms and their controls all share it."""
        scheme, reward = self._arm.scheme, self._arm.reward
        label = re.sub(r"[^a-z0-9_]", "_", Path(scheme).stem.lower())
        told = {"scheme": scheme, "reward": reward, "sampled": rollouts.settings, **own}
        told["track"] = self._arm.sees
        inputs = {name: rollouts.inputs[name] for name in ("policy", "benchmark")}
        code = imported if is_user_file(scheme) else [scheme_module(scheme)]
        return staged(
            self._data / "annotate" / label / rollouts.stem.name,
            "annotate:annotate",
            AnnotateSettings.model_validate(told),
            inputs | {"rollouts": rollouts},
            [reward_module(reward), *self._task_modules, *code],
        )
