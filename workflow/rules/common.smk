# The functions that the rules use for their inputs and params.

import sys
from pathlib import Path

from turncredit.benchmarks.catalogue import spec_of
from turncredit.errors import InputError, exit_with_message
from turncredit.logs.interface import REPLAYED_ON
from turncredit.results.listings import scores_csv
from turncredit.results.reference import make_reference
from turncredit.results.target import target_names
from turncredit.results.targets.paper import OPTIONAL_TARGETS
from turncredit.settings.arms import has_annotation
from turncredit.settings.evaluations import checkpoints_of, greedy
from turncredit.store.artifact import key_of
from turncredit.store.inventory import published_records
from turncredit.store.keys import code_digests
from turncredit.store.snapshot import taking_snapshot
from turncredit.user_code import is_user_file
from turncredit.workflow import stage_settings, target_settings
from turncredit.workflow.comparisons import SCORING, TRUTH, comparisons_of
from turncredit.workflow.links import links_in
from turncredit.workflow.project import code_param
from turncredit.workflow.publish import copies_of, report_category
from turncredit.workflow.resources import JobResources
from turncredit.workflow.run import Run

this_run = Run(workflow, config)  # reads config/, with `config` laid over it
run_job = this_run.job
needs = JobResources(this_run)
STUDY = this_run.project.default
SHARED = f"runs/{STUDY.run.scale}/shared"
MODEL_RESOURCES = {
    name: getattr(needs, name)
    for name in ("gpu", "mem_mb", "cpus_per_task", "runtime", "slurm_partition")
}


wildcard_constraints:
    scale="[^/]+",
    experiment="[^/]+",
    arm="[^/]+",
    benchmark="[^/]+",
    model="[^/]+",
    name="[^/]+",
    kind="[^/]+",
    condition="[^/]+",


# Params


# Makes a function of the wildcards out of one whose arguments are named `study`, `experiment`,
# `arm` or `comparison`. Each is given the settings of what the job's path names. A study is all of
# config/ at one scale, and a comparison is an experiment together with its arms. An argument named
# `wildcards` is given all of them, and any other is given the wildcard of its name.
from_config = this_run.project.param


def setting(key):
    """The experiment's value of a key in config/, such as `seeds` or `sampling`."""
    return from_config(lambda experiment: getattr(experiment, key))


def code(keys, stage, loads=None):
    """The param that names a rule's code, with a digest that changes when that code does.

    `keys` is the function of turncredit/workflow/keys.py that is given the rule's other params.
    `stage` is the module of turncredit/stages/ that does the work. `loads` lists further modules
    that the stage loads by name, such as an arm's scheme.
    """
    modules = from_config(loads or (lambda: []))
    return lambda wildcards: code_param(keys, f"turncredit.stages.{stage}", modules(wildcards))


def target_code(target):
    """A digest of the module that makes a target's files, and all that it imports."""
    return lambda wildcards: code_param("target", f"turncredit.results.targets.{target}", [])


def first_seed_of_each_model(experiment):
    return [single.seeds[0] for single in experiment.by_warm_start().values()]


def noise_of_this_arm(experiment, wildcards):
    """The name of an evaluation's random numbers. By default all arms share one name."""
    return stage_settings.noise(experiment, wildcards["arm"])


def noise_of_every_arm(comparison):
    policies = ["base", *comparison.arms]
    return {arm: stage_settings.noise(comparison.experiment, arm) for arm in policies}


def batch_and_evaluation(experiment):
    """The sizes of a whole run's batches. As two params, Snakemake would not see them swapped."""
    return {"batch": experiment.batch or experiment.rollouts, "held_out": experiment.evaluation}


def held_out_tasks(study, experiment):
    return stage_settings.tasks(study, experiment, experiment.evaluate_on)


def benchmark_source(study, benchmark, wildcards):
    """A pinned wheel, or the hashes of the file that an experiment names as its benchmark."""
    if not benchmark.startswith("of-"):
        return stage_settings.wheel_source(study, benchmark)
    experiment = this_run.project.comparison(wildcards, benchmark[3:]).experiment
    return {"file": experiment.benchmark, **stage_settings.benchmark_files(experiment)[0]}


def benchmark_modules(benchmark, wildcards):
    if not benchmark.startswith("of-"):
        return []
    experiment = this_run.project.comparison(wildcards, benchmark[3:]).experiment
    return stage_settings.benchmark_files(experiment)[1]


# Inputs


def stamp_of(name):
    """A file that has a job of the rule `name` run whenever one of its outputs is missing."""
    return lambda wildcards: this_run.stamp(
        [str(output).format(**wildcards) for output in getattr(rules, name).output]
    )


def here(wildcards, name):
    """A folder of the job's own experiment."""
    return f"runs/{wildcards['scale']}/{wildcards['experiment']}/{name}"


def shared(study, name):
    """A folder that belongs to no experiment."""
    return f"runs/{study.run.scale}/shared/{name}"


@from_config
def wheel(study, benchmark):
    return shared(study, f"benchmark/{next(iter(spec_of(benchmark).wheels), benchmark)}")


@from_config
def benchmark(study, experiment, wildcards):
    if is_user_file(experiment.benchmark):
        return shared(study, f"benchmark/of-{wildcards['experiment']}")
    return wheel({"scale": study.run.scale, "benchmark": experiment.benchmark})


@from_config
def pretrained_model(study, experiment):
    return shared(study, f"model/{experiment.model}")


@from_config
def base_policy(experiment, wildcards):
    """The policy that every arm starts from."""
    if experiment.fine_tuning:
        return here(wildcards, "fine_tune")
    if experiment.model:
        return pretrained_model(wildcards)
    return here(wildcards, "checkpoint" if experiment.checkpoint else "warm_start")


@from_config
def simulated_user(study, experiment):
    return shared(study, f"model/{experiment.user_model}") if experiment.user_model else []


@from_config
def screen_if_set(experiment, wildcards):
    return here(wildcards, "screen") if experiment.tasks.screen else []


@from_config
def screen_if_evaluated_on(experiment, wildcards):
    return screen_if_set(wildcards) if experiment.evaluate_on == "training" else []


@from_config
def annotations_if_needed(arm, wildcards):
    return here(wildcards, f"annotate/{wildcards['arm']}") if has_annotation(arm.scheme) else []


@from_config
def adapter_unless_base(wildcards):
    return [] if wildcards["arm"] == "base" else here(wildcards, f"train/{wildcards['arm']}")


@from_config
def every_adapter(comparison, wildcards):
    return [here(wildcards, f"train/{arm}") for arm in comparison.arms]


@from_config
def every_evaluation(comparison, wildcards):
    return [here(wildcards, f"evaluate/{arm}") for arm in ("base", *comparison.arms)]


@from_config
def common_batch_on_vllm(experiment, wildcards):
    return here(wildcards, "common_batch") if experiment.engine == "vllm" else []


@from_config
def true_gradient_unless_itself(study, wildcards):
    truth = f"runs/{study.run.scale}/{TRUTH}/gradient/true"
    return [] if wildcards["experiment"] == TRUTH else truth


@from_config
def wheels_for_logs(study):
    return [shared(study, f"benchmark/{name}") for name in REPLAYED_ON]


@from_config
def wheels_for_public_logs(study, benchmark):
    supply = study.run.public_logs
    names = ("bfcl", "bfcl_v4") if benchmark == "bfcl" else ("tau2",)
    is_read = supply.folder or supply.download  # or else the committed measures are used
    return [shared(study, f"benchmark/{name}") for name in names if is_read]


# The inputs and outputs of the targets in results/


def each_arm(target, step, only=None):
    """The folder `step/ARM` of every arm in a target's experiments, or in `only` one of them."""

    def folders(study):
        comparisons = comparisons_of(study, target)
        return [
            f"runs/{study.run.scale}/{name}/{step}/{arm}"
            for name in ([only] if only else comparisons)
            for arm in (["base"] if step == "evaluate" else []) + [*comparisons[name].arms]
        ]

    return from_config(folders)


def each_experiment(target, step, wanted=lambda experiment: True):
    """The folder `step` of those experiments of a target that are `wanted`."""
    return from_config(
        lambda study: [
            f"runs/{study.run.scale}/{name}/{step}"
            for name, comparison in comparisons_of(study, target).items()
            if wanted(comparison.experiment)
        ]
    )


@from_config
def greedy_evaluations(study):
    """Those of the base, and of `uniform`. Every arm's would add a tenth to the run."""
    folders = []
    for name, experiment in study.main_experiments.items():
        if experiment.warm_starts or name == study.fine_tuned:
            folders.append(f"runs/{study.run.scale}/{name}/greedy/base")
        if experiment.warm_starts and "uniform" in study.arms_of(name):
            folders.append(f"runs/{study.run.scale}/{name}/greedy/uniform")
    return folders


@from_config
def run_evaluations(study):
    """The evaluations of every arm's whole run. All arms start alike, so one start is enough."""
    runs = comparisons_of(study, "curves")["curves"]
    updates = checkpoints_of(runs.experiment.updates, runs.experiment.evaluate_every)
    start, *later = (f"update{update}" for update in updates)
    folders = [f"{arm}/{name}" for arm in runs.arms for name in (*later, greedy(later[-1]))]
    folders += [f"uniform/{start}", f"uniform/{greedy(start)}"]
    return [f"runs/{study.run.scale}/curves/run_evaluation/{folder}" for folder in folders]


@from_config
def errors_of_fine_tuned_base(study):
    return f"runs/{study.run.scale}/{study.fine_tuned}/first_errors" if study.fine_tuned else []


@from_config
def densities_of_others(study):
    """k and C in gold trajectories, in the user's result files and in public ones."""
    names = [f"references/{name}" for name in target_settings.gold_benchmarks(study)]
    names += [f"logs/{name}" for name in study.run.logs]
    names += [f"public_logs/{name}" for name in study.public_logs]
    return [shared(study, f"density/{name}") for name in names]


def example(name):
    """A folder of the first experiment, from which Figure 1 takes its episode."""
    return f"runs/{STUDY.run.scale}/{next(iter(STUDY.main_experiments))}/{name}"


def published(targets):
    """Those of these targets that results/ holds for this scale."""
    records = published_records(Path("results"))
    present = {r["stage"] for r in records if r["settings"]["scale"] == STUDY.run.scale}
    return [target for target in targets if target in present]


def results_of(target):
    """A target's files in results/. Those for readers are marked for `snakemake --report`."""
    copies, files = copies_of(STUDY, target), []
    for copy in copies:
        category = report_category(copy, copies)
        labels = {"file": copy.name}
        files.append(report(str(copy), category=category, labels=labels) if category else str(copy))
    return files


@exit_with_message()
def whole_study(wildcards):
    """The report, with its tables and figures. For `--report`, whatever has been made."""
    targets = ["tables", "supplement", "figures", "published_contrasts", "paper"]
    if any(word.partition("=")[0] == "--report" for word in sys.argv):
        targets = published(target_names())
    if not targets:
        raise InputError(
            f"results/: holds nothing for the scale {STUDY.run.scale}. Run the workflow, or give "
            "the --config that it had."
        )
    return [str(copy) for target in targets for copy in copies_of(STUDY, target)]


@from_config
def every_benchmark(study):
    used = [*study.experiments.values(), *study.beyond.values()]
    names = {*target_settings.gold_benchmarks(study), *(e.benchmark for e in used)}
    folders = [wheel({"benchmark": name}) for name in sorted(names) if not is_user_file(name)]
    for name in study.public_logs:
        folders += wheels_for_public_logs({"benchmark": name})
    return folders + (wheels_for_logs({}) if study.run.logs else [])


def whole_scale_if_alone(wildcards):
    return f"{SHARED}/supplement" if set(workflow.dag_settings.targets) == {"preflight"} else []


def artifacts_in(folders):
    return [path for folder in folders for path in links_in(Path(folder)).values()]


def write_scores(evaluations, file):
    by_arm = {}
    for folder in map(Path, evaluations):
        links = links_in(folder)
        by_arm[folder.name] = {link.removeprefix("seed"): links[link] for link in links}
    Path(file).write_bytes(scores_csv(by_arm).encode())


def take_snapshot(tables):
    this_run.hide_progress()
    with this_run.reporting_faults(), taking_snapshot(artifacts_in(tables)):
        pass


def replace_reference(targets):
    this_run.hide_progress()
    with this_run.reporting_faults():
        make_reference(artifacts_in(targets))
