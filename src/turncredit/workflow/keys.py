"""Work out which cached output folders (artifacts) a job needs, from its params and inputs.

Each function belongs to the rule that names it in `code`. Its keyword arguments are that rule's
other params. It computes nothing, and yields the name of each link in the job's output, such as
`seed1`, with a description of the folder in data/ behind it.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from turncredit.benchmarks.catalogue import TaskSource, Wheel
from turncredit.benchmarks.compact import RequestBatch
from turncredit.errors import InputError
from turncredit.results.target import target_named
from turncredit.section import Section
from turncredit.settings.evaluations import BASE, greedy
from turncredit.settings.layers import unknown
from turncredit.settings.update import GradientSettings, TrainSettings
from turncredit.settings.warm_start import CheckpointSettings, ImitationSettings, TuningSettings
from turncredit.stages.annotate import AnnotateSettings
from turncredit.stages.credit import CreditSettings
from turncredit.stages.logs import SurveySettings
from turncredit.stages.measure import DensitySettings, ReferenceSettings
from turncredit.stages.public_logs import PublicLogSettings
from turncredit.stages.sample import PartSettings, parts_of
from turncredit.stages.setup import FetchSettings, OwnBenchmarkSettings
from turncredit.stages.synthetic import SweepSettings
from turncredit.stages.training_run_settings import TrainingRunSettings
from turncredit.store.artifact import Artifact
from turncredit.workflow.comparisons import reported_name
from turncredit.workflow.job import Job
from turncredit.workflow.links import ALL_SEEDS
from turncredit.workflow.stage_settings import Values, sample_of

Linked = Iterator[tuple[str, Artifact]]
_COLD = 1e-6  # a temperature at which only a tie within rounding is left to chance


def setup(job: Job, source: Values) -> Linked:
    """Work out the cache folder in which a benchmark will be set up, without fetching anything.

    `source` describes a wheel to download or a user's file. It is empty for a benchmark that we
    ship. Yields one (symlink name, folder description) pair.
    """
    name = job.wildcards["benchmark"]
    if "file" in source:
        artifact = job.artifact("", "own_benchmark", OwnBenchmarkSettings(**source), {})
        yield ALL_SEEDS, replace(artifact, stem=Path("resources", "own_benchmark"))
    elif source:
        yield ALL_SEEDS, _download(job, name, "setup", Wheel, source)
    else:
        yield ALL_SEEDS, _download(job, name, "bundled", Section, source)


def model(job: Job, source: Values) -> Linked:
    """Work out the cache folder that will point to a pretrained model's downloaded weights.

    Nothing is fetched. Yields one pair: the name of the job's symlink to that folder, and the
    folder's description (its path, settings and inputs).
    """
    yield ALL_SEEDS, _download(job, job.wildcards["model"], "model", FetchSettings, source)


def warm_start(
    job: Job, models: dict[str, int], miniature: Values, demonstrations: Values
) -> Linked:
    """Work out where each seed's tiny base model, trained to imitate a script, will be cached.

    For each seed, yields the name of the job's symlink to that folder, such as `seed1`, and the
    folder's description (its path, settings and inputs). `models` maps each seed to the seed of its
    model, so several seeds can share one.
    """
    for seed, model_seed in models.items():
        schedule = miniature | {"seed": model_seed}
        settings = ImitationSettings.model_validate({"warm_start": schedule, **demonstrations})
        inputs = job.inputs_for(ALL_SEEDS)
        yield f"seed{seed}", job.artifact("warm_start/miniature", "warm_start", settings, inputs)


def checkpoint(job: Job, step: int) -> Linked:
    """Work out where to cache each seed's tiny base model as it was at training step `step`.

    This earlier copy serves as a weaker policy. For each seed, yields the name of the job's symlink
    to that folder, such as `seed1`, and the folder's description (its path, settings and inputs).
    """
    settings = CheckpointSettings(step=step)
    for link in job.links_of("warm_start"):
        inputs = job.inputs_for(link)
        yield link, job.artifact(f"checkpoint/step{step}", "checkpoint", settings, inputs)


def fine_tune(job: Job, fine_tuning: Values) -> Linked:
    """Work out where the fine-tuned base model that all seeds start from will be cached.

    Yields one pair: the name of the job's symlink to that folder, and the folder's description (its
    path, settings and inputs).
    """
    place, inputs = f"warm_start/{job.inputs['model'][0].name}", job.inputs_for(ALL_SEEDS)
    yield ALL_SEEDS, job.artifact(place, "fine_tune", TuningSettings(**fine_tuning), inputs)


def screen(job: Job, seed: int, **sampled: Any) -> Linked:
    """Work out where to cache a first batch of episodes, sampled to choose the training tasks.

    That batch shows on which tasks the reward varies. Yields one pair: the name of the job's
    symlink to that folder, and the folder's description (its path, settings and inputs).
    """
    assert job.experiment is not None
    yield ALL_SEEDS, _sample(job, f"screen/{job.experiment.model}", ALL_SEEDS, seed, **sampled)


def rollouts(job: Job, seeds: list[int], seed_offset: int, **sampled: Any) -> Linked:
    """Work out where each seed's batch of training episodes will be cached.

    For each seed, yields the name of the job's symlink to that folder, such as `seed1`, and the
    folder's description (its path, settings and inputs). `seed_offset` is added to each seed, to
    draw separate episodes that no update trains on.
    """
    for seed in seeds:
        link, drawn = f"seed{seed}", seed + seed_offset
        yield link, _sample(job, f"rollouts/{BASE}/seed{drawn}", link, drawn, **sampled)


def annotate(job: Job, judge: Values, files: Values) -> Linked:
    """Work out where to cache the labels that a credit scheme's judge gives to training episodes.

    The judge is the scheme's function `annotate`, and all arms with that scheme share its labels.
    For each seed, yields the name of the job's symlink to that folder, such as `seed1`, and the
    folder's description (its path, settings and inputs).
    """
    label = re.sub(r"[^a-z0-9_]", "_", Path(judge["scheme"]).stem.lower())
    for link, batch in job.links_of("rollouts").items():
        sampled = job.outputs.settings(batch)
        settings = AnnotateSettings.model_validate({**judge, **files, "sampled": sampled})
        place = f"annotate/{label}/seed{sampled['seed']}"
        yield link, job.artifact(place, "annotate", settings, job.inputs_for(link))


def credit(job: Job, rule: Values, files: Values, max_tokens: int | None) -> Linked:
    """Work out where one arm's per-turn advantages on its training episodes will be cached.

    For each seed, yields the name of the job's symlink to that folder, such as `seed1`, and the
    folder's description (its path, settings and inputs).
    """
    for link, batch in job.links_of("rollouts").items():
        seed = job.outputs.settings(batch)["seed"]
        fields = {"rule": rule, "seed": seed, "max_tokens": max_tokens, **files}
        settings = CreditSettings.model_validate(fields)
        place, inputs = f"credit/{job.wildcards['arm']}/seed{seed}", job.inputs_for(link)
        yield link, job.artifact(place, "credit", settings, inputs, settings.rule.modules)


def train(job: Job, grpo: Values, precision: str) -> Linked:
    """Work out where the LoRA adapter from one arm's GRPO update will be cached.

    For each seed, yields the name of the job's symlink to that folder, such as `seed1`, and the
    folder's description (its path, settings and inputs).
    """
    for link, batch in job.links_of("rollouts").items():
        settings = TrainSettings(**_training(job, link, batch, grpo, precision))
        place = f"train/{job.wildcards['arm']}/{link}"
        yield link, job.artifact(place, "train", settings, job.inputs_for(link))


def gradient(job: Job, grpo: Values, precision: str, batch: Values) -> Linked:
    """Work out where the estimate of one arm's mean policy gradient will be cached.

    For each seed, yields the name of the job's symlink to that folder, such as `seed1`, and the
    folder's description (its path, settings and inputs). A job without the input `truth` estimates
    the true gradient, with which the arms' are compared.
    """
    kind = "gradient" if job.inputs["truth"] else "true_gradient"
    for link, sample in job.links_of("rollouts").items():
        fields = _training(job, link, sample, grpo, precision) | {"batch": batch}
        place, inputs = f"{kind}/{job.wildcards['arm']}/{link}", job.inputs_for(link)
        yield link, job.artifact(place, "gradient", GradientSettings.model_validate(fields), inputs)


def evaluate(job: Job, seeds: list[int], noise: list[str | int], **sampled: Any) -> Linked:
    """Work out where the episodes that evaluate one arm's policy will be cached.

    For each seed, yields the name of the job's symlink to that folder, such as `seed1`, and the
    folder's description (its path, settings and inputs). The episodes will be sampled, or copied
    from the input `batch` if all arms were evaluated together.
    """
    arm = job.wildcards["arm"]
    for seed in seeds:
        link = f"seed{seed}"
        place = f"evaluate/{arm}/{link}"
        if job.inputs["batch"]:
            inputs = {"batch": job.links_of("batch")[link]}
            yield link, job.artifact(place, "from_batch", PartSettings(policy=arm), inputs)
        else:
            streams = {"policy": noise} if noise else {}
            yield link, _sample(job, place, link, seed, streams=streams, **sampled)


def common_batch(job: Job, seeds: list[int], noise: Values, **sampled: Any) -> Linked:
    """Work out where to cache an evaluation that samples the base policy and all arms together.

    For each seed, yields the name of the job's symlink to that folder, such as `seed1`, and the
    folder's description (its path, settings and inputs).
    """
    served = _served(job, list(noise))
    served["streams"] = {policy: stream for policy, stream in noise.items() if stream}
    for seed in seeds:
        link, place = f"seed{seed}", f"common_batch/all/seed{seed}"
        yield link, _sample(job, place, link, seed, stage="common_batch", **served, **sampled)


def evaluate_greedily(
    job: Job, seeds: list[int], shape: Values, sampling: Values, **sampled: Any
) -> Linked:
    """Work out where to cache one arm's evaluation with greedy decoding, one episode per task.

    For each seed, yields the name of the job's symlink to that folder, such as `seed1`, and the
    folder's description (its path, settings and inputs).
    """
    sampled |= _cold(shape, sampling)
    if job.inputs["adapter"] and sampled["engine"]["engine"] == "vllm":
        sampled |= _served(job, [BASE, "policy"])
    for seed in seeds:
        place = f"evaluate/{greedy(job.wildcards['arm'])}/seed{seed}"
        yield f"seed{seed}", _sample(job, place, f"seed{seed}", seed, **sampled)


def training_run(
    job: Job,
    seeds: list[int],
    updates: int,
    evaluate_every: int,
    tasks: Values,
    held_out_tasks: Values,
    shapes: Values,
    noise: list[str | int],
    sampling: Values,
    engine: Values,
    scheme: Values,
    grpo: Values,
) -> Linked:
    """Work out where to cache one arm's training run: many GRPO updates, evaluated at intervals.

    Nothing is trained here. For each seed, yields the name of the job's symlink to that folder,
    such as `seed1`, and the folder's description (its path, settings and inputs).
    """
    arm, shape, held_out_shape = job.wildcards["arm"], shapes["batch"], shapes["held_out"]
    held_out: Values = held_out_tasks | engine | {"streams": {"policy": noise} if noise else {}}
    train = {name: sampling[name] for name in ("temperature", "max_turn_tokens")}
    for seed in seeds:
        link = f"seed{seed}"
        fields = {
            "rollouts": sample_of(seed, shape=shape, sampling=sampling, **tasks, **engine),
            "evaluation": sample_of(seed, shape=held_out_shape, sampling=sampling, **held_out),
            "greedy": sample_of(seed, **_cold(held_out_shape, sampling), **held_out),
            "annotate": scheme["annotate"],
            "credit": scheme["credit"] | {"seed": seed},
            "train": train | {"update": grpo, "precision": engine["precision"], "seed": seed},
        }
        schedule = {"updates": updates, "evaluate_every": evaluate_every}
        settings = TrainingRunSettings.model_validate(fields | schedule)
        place, inputs = f"training_run/{arm}/{link}", job.inputs_for(link)
        yield link, job.artifact(place, "training_run", settings, inputs)


def run_evaluation(job: Job) -> Linked:
    """Work out where to cache one evaluation, copied out of a training run of many GRPO updates.

    For each seed, yields the name of the job's symlink to that folder, such as `seed1`, and the
    folder's description (its path, settings and inputs).
    """
    arm, name = job.wildcards["arm"], job.wildcards["name"]
    for link, folder in job.links_of("run").items():
        run = TrainingRunSettings.model_validate(job.outputs.settings(folder))
        if name not in run.evaluations:
            raise InputError(f"{job.output}: {unknown('evaluation', name, list(run.evaluations))}")
        settings = run.evaluations[name].model_copy(update={"policies": [name]})
        place, inputs = f"evaluate/{arm}-{name}/{link}", job.inputs_for(link)
        yield link, job.artifact(place, "run_evaluation", settings, inputs)


def references(job: Job, tasks: Values) -> Linked:
    """Work out where to cache a benchmark's correct solutions, replayed as episodes.

    Yields one pair: the name of the job's symlink to that folder, and the folder's description (its
    path, settings and inputs).
    """
    settings, inputs = ReferenceSettings(tasks=TaskSource(**tasks)), job.inputs_for(ALL_SEEDS)
    place = f"references/{job.wildcards['benchmark']}"
    yield ALL_SEEDS, job.artifact(place, "references", settings, inputs)


def density(job: Job, k_counts_writes: bool) -> Linked:
    """Work out where to cache the counts behind verifier density, k / C, for a set of episodes.

    k counts the turns that the verifier's score responds to, and C the tool calls. The episodes are
    an experiment's rollouts, or a benchmark's correct solutions. Yields one pair: the name of the
    job's symlink to that folder, and the folder's description (its path, settings and inputs).
    """
    inputs, place = job.links_of("episodes"), "density/rollouts"
    if benchmark := job.wildcards.get("benchmark"):
        inputs, place = {benchmark: inputs[ALL_SEEDS]}, "density/references"
    settings = DensitySettings(k_counts_writes=k_counts_writes)
    yield ALL_SEEDS, job.artifact(place, "density", settings, inputs)


def first_errors(job: Job, tasks: Values | None = None) -> Linked:
    """Work out where to cache the analysis of where the base policy's failures first went wrong.

    `tasks` selects a benchmark's own tasks, and is None for tasks that we generate. Yields one
    pair: the name of the job's symlink to that folder, and the folder's description (its path,
    settings and inputs).
    """
    evaluations = job.links_of("evaluations")
    inputs = evaluations | {"benchmark": job.links_of("benchmark")[ALL_SEEDS]}
    place = f"first_errors/{reported_name(job.wildcards['experiment'])}"
    if tasks:
        settings = ReferenceSettings(tasks=TaskSource(**tasks))
        yield ALL_SEEDS, job.artifact(place, "first_errors", settings, inputs)
    else:
        sampled = job.links_of("batch") if job.inputs["batch"] else evaluations
        requests = RequestBatch(**job.outputs.settings(next(iter(sampled.values()))))
        yield ALL_SEEDS, job.artifact(place, "first_mistakes", requests, inputs)


def logs(job: Job, files: Values) -> Linked:
    """Work out where to cache the counts behind verifier density, k / C, for a user's agent logs.

    In each logged episode, k counts the turns that the verifier's score responds to, and C the tool
    calls. Yields one pair: the name of the job's symlink to that folder, and the folder's
    description (its path, settings and inputs).
    """
    place = f"logs/{job.wildcards['name']}"
    yield ALL_SEEDS, job.artifact(place, "logs", SurveySettings(**files), _wheels(job))


def public_logs(job: Job, files: Values) -> Linked:
    """Work out where to cache the counts behind verifier density, k / C, for published agent logs.

    In each logged episode of one benchmark, k counts the turns that the verifier's score responds
    to, and C the tool calls. Yields one pair: the name of the job's symlink to that folder, and the
    folder's description (its path, settings and inputs).
    """
    place = f"public_logs/{job.wildcards['benchmark']}"
    yield ALL_SEEDS, job.artifact(place, "logs", PublicLogSettings(**files), _wheels(job))


def synthetic(job: Job, sweep: Values) -> Linked:
    """Work out where to cache the returns of one parameter sweep in the paper's toy environment.

    Yields one pair: the name of the job's symlink to that folder, and the folder's description (its
    path, settings and inputs).
    """
    kind, condition = job.wildcards["kind"], job.wildcards["condition"]
    settings = SweepSettings.model_validate({"kind": kind, "sweep": sweep})
    yield ALL_SEEDS, job.artifact(f"synthetic/{kind}/{condition}", "synthetic", settings, {})


def target(job: Job, settings: Values) -> Linked:
    """Work out where a set of final tables and figures, such as `curves`, will be cached.

    Yields one pair: the name of the job's symlink to that folder, and the folder's description (its
    path, settings and inputs).
    """
    name, inputs = job.output.name, dict[str, Path]()
    for kind, folders in job.inputs.items():
        for folder in folders:
            inputs |= _named_for_target(kind, folder, job.outputs.links(folder))
    validated = target_named(name).settings.model_validate(settings)
    artifact = job.artifact(f"{name}/{name}", name, validated, inputs)
    yield ALL_SEEDS, replace(artifact, maker=f"{job.code['module']}:TARGET.make")


def _named_for_target(kind: str, folder: Path, links: dict[str, Path]) -> dict[str, Path]:
    """Rename the symlinks in a job's input `folder` to the names that the tables' code looks up.

    Returns the cached folders that they point to, under names like `evaluate/EXPERIMENT/ARM/SEED`.
    `kind` is the input's name in the Snakemake rule.
    """
    experiment, *rest = folder.parts[2:]
    if kind.startswith("example_"):  # the figure of one episode, from the lowest seed
        first = min(links, key=lambda link: int(link.removeprefix("seed")))
        return {"/".join(rest): links[first]}
    experiment = reported_name(experiment)
    match rest:
        case ["density"]:
            return {f"density/rollouts/{experiment}": links[ALL_SEEDS]}
        case ["mistakes"]:
            return {f"mistakes/{experiment}": links[ALL_SEEDS]}
        case ["run_evaluation", arm, name]:  # every arm starts as the base
            start = name.replace("update0", BASE)
            rest = ["evaluate", start if start != name else f"{arm}-{name}"]
        case _ if ALL_SEEDS in links:
            return {"/".join(rest): links[ALL_SEEDS]}
    step, arm = ("evaluate", greedy(rest[1])) if rest[0] == "greedy" else rest
    return {
        f"{step}/{experiment}/{arm}/{link.removeprefix('seed')}": artifact
        for link, artifact in links.items()
    }


def _download(job: Job, name: str, stage: str, schema: Any, source: Values) -> Artifact:
    """Describe the cache folder in resources/ for a benchmark or a model that is to be fetched.

    The folder's hash covers `source`, such as a package's version, and none of our code.
    """
    maker = f"{job.code['module']}:{stage}"
    return Artifact(Path("resources", name), stage, source, {}, {}, maker, schema)


def _sample(
    job: Job,
    place: str,
    link: str,
    seed: int,
    tasks: Values,
    engine: Values,
    stage: str = "sample",
    **fields: Any,
) -> Artifact:
    settings = sample_of(seed, **tasks, **engine, **fields)
    return job.artifact(place, stage, settings, job.inputs_for(link), parts_of(settings))


def _cold(shape: Values, sampling: Values) -> Values:
    """Adapt an evaluation's batch size and sampling settings to greedy decoding, once a task."""
    return {
        "shape": shape | {"episodes_per_task": 1},
        "sampling": sampling | {"temperature": _COLD},
    }


def _served(job: Job, policies: list[str]) -> Values:
    """Return the vLLM server's settings for an evaluation: the policies' names and the LoRA rank.

    The rank is read from the settings of the job's first trained adapter.
    """
    folder = (job.inputs.get("adapters") or job.inputs["adapter"])[0]
    trained = job.outputs.settings(next(iter(job.outputs.links(folder).values())))
    return {"policies": sorted(policies), "lora_rank": trained["update"]["lora_rank"]}


def _training(job: Job, link: str, batch: Path, grpo: Values, precision: str) -> Values:
    """Return the settings of the GRPO update for the seed that `link` names, such as `seed1`.

    The temperature and the limit on a turn's tokens are those with which the training episodes in
    the folder `batch` were sampled.
    """
    sampling = job.outputs.settings(batch)["sampling"]
    fields = {name: sampling[name] for name in ("temperature", "max_turn_tokens")}
    seed = int(link.removeprefix("seed"))
    return fields | {"update": grpo, "precision": precision, "seed": seed}


def _wheels(job: Job) -> dict[str, Path]:
    folders = job.inputs["benchmarks"]
    return {folder.name: job.outputs.links(folder)[ALL_SEEDS] for folder in folders}
