"""The values of the rules' params, worked out from config/ for one experiment and arm."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from turncredit.benchmarks.catalogue import TaskSource, pinned_wheel, spec_of, specs
from turncredit.benchmarks.split import SetAside
from turncredit.credit.assign import CreditRule
from turncredit.errors import InputError
from turncredit.logs.files import files_read
from turncredit.section import BatchShape
from turncredit.settings.arms import Arm, has_annotation
from turncredit.settings.beyond import Curves
from turncredit.settings.experiment import Experiment
from turncredit.settings.model import MODEL_FILES
from turncredit.settings.public_logs import committed_measures
from turncredit.settings.sampling import (
    FineTunedSample,
    GeneratedSample,
    OwnTasksSample,
    SampleSettings,
)
from turncredit.settings.study import Study
from turncredit.settings.update import UpdateSettings
from turncredit.settings.warm_start import Schedule, TuningSettings
from turncredit.stages.logs import SurveySettings
from turncredit.stages.public_logs import PublicLogSettings
from turncredit.stages.sample import parts_of
from turncredit.store.keys import fingerprint, hashes_of, user_key
from turncredit.store.record import sha256_of
from turncredit.user_code import OPENED_UNSEEN

Values = dict[str, Any]


def wheel_source(study: Study, name: str) -> Values:
    """Return the package, version and hash of a benchmark's wheel, or {} if it needs no wheel."""
    if name in specs() and not spec_of(name).wheels:
        return {}
    return getattr(study.run, name, pinned_wheel(name)).model_dump()


def benchmark_files(experiment: Experiment) -> tuple[Values, list[str]]:
    """Return the hashes of a user's benchmark and its data, and our modules that it imports."""
    return user_key(experiment.benchmark, experiment.tasks.files)


def model_source(study: Study, model: str) -> Values:
    """Return what identifies a pretrained model: its revision, or the hash of a local folder."""
    listed = study.run.models[model]
    source = listed.model_dump(exclude={"billions"})
    if listed.revision is None:
        source["fingerprint"] = fingerprint(Path(listed.name).expanduser(), MODEL_FILES)
    return source


def model_seeds(experiment: Experiment) -> dict[int, int]:
    """Map each seed of an experiment to the seed of the tiny base model that it starts from."""
    return {
        seed: single.miniature.seed
        for single in experiment.by_warm_start().values()
        for seed in single.seeds
        if single.miniature
    }


def demonstrations(experiment: Experiment) -> Values:
    """Return the settings of the scripted episodes that a tiny base model learns to imitate.

    They give the benchmark, the generated tasks, and the shares of the mistakes planted in them.
    """
    return {
        "benchmark": experiment.benchmark,
        "requests": experiment.requests.model_copy(update={"only_write": None}),
        "customers": experiment.customers.warm_start,
        "mix": experiment.mix,
    }


def fine_tuning(experiment: Experiment) -> TuningSettings:
    """Return the tasks and the schedule on which a pretrained model is fine-tuned."""
    return TuningSettings(
        tasks=task_source(experiment),
        training=Schedule.model_validate(experiment.fine_tuning, from_attributes=True),
        **_short_rendering(experiment),
    )


def task_source(experiment: Experiment) -> TaskSource:
    """Return which of a benchmark's own tasks the experiment can draw from."""
    tasks = experiment.tasks
    return TaskSource(benchmark=tasks.benchmark, categories=list(tasks.categories))


def tasks(study: Study, experiment: Experiment, purpose: str) -> Values:
    """Return the settings that choose a batch's tasks, and the model that plays the user.

    `purpose` is "training", "held_out", "pilot" (tasks kept for tuning), or "screen" (a first
    batch, which finds the tasks whose reward varies).
    """
    if purpose == "held_out":
        held_out_set = experiment.held_out_set
    else:  # a benchmark's own training tasks must avoid the held-out ones
        held_out_set = 0 if experiment.is_generated else experiment.last_avoided_set
    chosen: Values = {"purpose": purpose, "held_out_set": held_out_set}
    if experiment.is_generated:
        customers = getattr(experiment.customers, "held_out" if purpose == "pilot" else purpose)
        chosen |= {"benchmark": experiment.benchmark, "requests": experiment.requests}
        return chosen | {"customers": customers}
    chosen["tasks"] = experiment.tasks.model_copy(update={"screen": None})
    chosen["held_out_tasks"] = experiment.evaluation.tasks
    if experiment.user_model:
        chosen["user"] = dict(experiment.user) | {"model": _chat(study, experiment.user_model)}
    return chosen | _short_rendering(experiment)


def engine(study: Study, experiment: Experiment) -> Values:
    """Return what samples the episodes: PyTorch or vLLM, the precision and the chat format."""
    chosen: Values = {"engine": experiment.engine, "precision": experiment.precision}
    chosen["model"] = _chat(study, experiment.model) if experiment.model else None
    if experiment.engine == "vllm":
        chosen["vllm_arguments"] = experiment.vllm.arguments
        chosen["own_servers"] = [url is not None for url in experiment.vllm_servers]
    return chosen


def evaluation_shape(experiment: Experiment) -> BatchShape:
    """Return how many tasks an evaluation has, and how many episodes of each."""
    if experiment.evaluate_on == "training":
        return experiment.evaluation.model_copy(update={"tasks": experiment.rollouts.tasks})
    return experiment.evaluation


def noise(experiment: Experiment, arm: str) -> list[str | int]:
    """Return the values that are mixed into the random seed when an arm's evaluation is sampled.

    They include the arm's name if each arm is to get random numbers of its own. An empty list means
    the default numbers, which all the arms share.
    """
    draw = experiment.evaluation_draw
    if not experiment.common_noise:
        return [draw, arm]
    # On the update's own tasks, the usual numbers would repeat the episodes that it trained on.
    return [draw] if draw or experiment.evaluate_on == "training" else []


def sample_of(seed: int, purpose: str, **fields: Any) -> SampleSettings:
    """Build the settings with which one seed's episodes are sampled, of the class that fits.

    `fields` are the values that `tasks` and `engine` return, and any other sampling settings.
    """
    if "requests" in fields:
        stream = f"training{seed}" if purpose == "training" else purpose
        return GeneratedSample(seed=seed, task_stream=stream, **fields)
    kind = FineTunedSample if "set_aside" in fields else OwnTasksSample
    return kind(seed=seed, purpose=purpose, **fields)


def sample_settings(
    study: Study, experiment: Experiment, purpose: str, seed: int, shape: BatchShape
) -> SampleSettings:
    """Return the settings with which the base policy samples one seed's batch."""
    fields = tasks(study, experiment, purpose) | engine(study, experiment)
    return sample_of(seed, sampling=experiment.sampling, shape=shape, **fields)


def credit_rule(experiment: Experiment, arm: Arm) -> CreditRule:
    """Return how an arm makes advantages: its reward, its credit scheme, and any later shuffle."""
    no_progress = experiment.no_progress_rule(arm)
    return CreditRule(arm.reward, arm.scheme, no_progress, arm.controls, arm.options, arm.sees)


def judge(arm: Arm) -> Values:
    """Return the settings for a credit scheme's judge, its function `annotate`.

    They name the scheme, the reward, and the `track`: whether it may see each turn's reward.
    """
    return {"scheme": arm.scheme, "reward": arm.reward, "track": arm.sees}


def longest_trained(experiment: Experiment) -> int | None:
    """Return the length in tokens above which an episode is not trained on. None for no limit."""
    update = experiment.update
    can_be_longer = experiment.sampling.max_episode_tokens > update.max_tokens
    return update.max_tokens if can_be_longer and update.overlong == "exclude" else None


def scheme_files(arm: Arm, only: str | None = None) -> tuple[Values, list[str]]:
    """Return the hashes of a user's scheme and its data, and the modules of ours that it imports.

    With `only="annotate"`, the hashes cover just what that function uses.
    """
    options = () if only else arm.options.values()
    named = [value for value in options if isinstance(value, str) and value.endswith(OPENED_UNSEEN)]
    return user_key(arm.scheme, [*arm.files, *filter(os.path.isfile, named)], only)


def update(experiment: Experiment, arm: Arm) -> UpdateSettings:
    """Return the GRPO update's settings, with the arm's own learning rate and loss aggregation."""
    learning_rate = experiment.update.learning_rate * experiment.lr_scale * arm.lr_scale
    aggregation = arm.aggregation or experiment.update.aggregation
    return experiment.update.model_copy(
        update={"learning_rate": learning_rate, "aggregation": aggregation}
    )


def run_update(experiment: Curves, arm: Arm, wildcards: Mapping[str, str]) -> UpdateSettings:
    """Return the GRPO settings for an arm's run of many updates, with that run's learning rate."""
    rate = experiment.run_rate(wildcards["arm"], arm)
    return update(experiment, arm).model_copy(update={"learning_rate": rate})


def run_scheme(experiment: Experiment, arm: Arm) -> Values:
    """Return the settings with which a training run of many GRPO updates computes its advantages.

    `credit` has the arm's reward and credit scheme, with the hashes of a user's files. `annotate`
    has those hashes for the scheme's judge, which labels episodes first, or is None if it has none.
    """
    credit = {"rule": credit_rule(experiment, arm), "max_tokens": longest_trained(experiment)}
    annotate = scheme_files(arm, "annotate")[0] if has_annotation(arm.scheme) else None
    return {"annotate": annotate, "credit": credit | scheme_files(arm)[0]}


def survey(study: Study, name: str) -> SurveySettings:
    """Return the settings for analysing a user's agent logs, listed in config as `logs.<name>`.

    They hold each log file's SHA-256, and the options for reading the files.
    """
    log = study.run.logs[name]
    try:
        hashes = hashes_of(files_read(map(Path, log.paths)))
    except InputError as error:
        raise InputError(f"{error}. The setting logs.{name} names it") from error
    files = {str(file): sha256 for file, sha256 in hashes.items()}
    return SurveySettings(files=files, **log.model_dump(exclude={"policy", "credit"}))


def public_logs(study: Study, benchmark: str) -> PublicLogSettings:
    """Return the settings for analysing the episodes that others have published for a benchmark.

    They say which log files config/public_logs.yaml lists, and where to get them.
    """
    file = committed_measures(benchmark)
    committed = sha256_of(file) if file.is_file() else None
    logs = study.public_logs[benchmark]
    return PublicLogSettings.of(benchmark, logs, study.run.public_logs, committed)


def task_modules(experiment: Experiment) -> list[str]:
    """Return the names of the modules that implement an experiment's benchmark.

    They are imported dynamically, so they must be listed for the cache key to cover their code.
    """
    return [str(experiment.spec.world) if experiment.is_generated else experiment.spec.tasks]


def sampler_modules(study: Study, experiment: Experiment) -> list[str]:
    """Return the modules that sampling loads by name: the benchmark's and the engine's."""
    settings = sample_settings(study, experiment, "training", 0, experiment.rollouts)
    return [*task_modules(experiment), *parts_of(settings)]


def scheme_modules(experiment: Experiment, arm: Arm) -> list[str]:
    """Return the modules that compute an arm's advantages, for the cache key to cover."""
    return [*credit_rule(experiment, arm).modules, *scheme_files(arm)[1]]


def judge_modules(experiment: Experiment, arm: Arm) -> list[str]:
    """Return the modules that a credit scheme's `annotate` needs, for the cache key to cover."""
    rule = replace(credit_rule(experiment, arm), controls=())
    return [*task_modules(experiment), *rule.modules, *scheme_files(arm, "annotate")[1]]


def run_modules(study: Study, experiment: Experiment, arm: Arm) -> list[str]:
    """Return the modules that a whole training run loads by name, to sample and to give credit."""
    judging = judge_modules(experiment, arm) if has_annotation(arm.scheme) else []
    return [*sampler_modules(study, experiment), *scheme_modules(experiment, arm), *judging]


def _short_rendering(experiment: Experiment) -> Values:
    if not (tuning := experiment.fine_tuning):
        return {}
    set_aside = SetAside(
        scenarios=tuning.scenarios,
        pilot_scenarios=tuning.pilot_scenarios,
        seed=experiment.tasks.seed,
        named=[*experiment.tasks.held_out, *experiment.tasks.training],
    )
    return {"result_tokens": tuning.result_tokens, "set_aside": set_aside}


def _chat(study: Study, model: str) -> Values:
    return study.run.models[model].model_dump(include={"name", "format"})
