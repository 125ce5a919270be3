"""Rough sizes of the work ahead, and the smallest effect that the planned seeds can detect.

The throughputs are assumptions about one H100-class GPU. None has been measured.
"""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace

from turncredit.benchmarks.catalogue import Tokens
from turncredit.settings.experiment import Experiment
from turncredit.stages.training_run_settings import TrainingRunSettings
from turncredit.store.artifact import Artifact
from turncredit.training.footprint import Shape
from turncredit.workflow.job import Job

_SHORT_TOKENS = Tokens(0, 450, 130)  # the means of BFCL's references in the short rendering
_FLOPS = 3e14  # sustained, in 16 bits
_SAMPLED_TOKENS_A_SECOND_AT_1B = 12_000  # over a batch; it falls in proportion to the model's size
_SECONDS_TO_LOAD_A_MODEL = 120
_SLOWDOWNS = {70e9: 1, 38e9: 3, 0: 6}  # of a card with at least this much memory
_LORA_SHARE_AT_RANK_16 = 0.006  # of the parameters, for a model whose shape is not known
_STORED_BYTES_A_TOKEN = 4
# The standard deviation over seeds of a paired difference, from the paper's own results.
_PAPER_NOISE = {"bfcl": 0.042}
_PAPER_NOISE_TAU2 = 0.058


@dataclass(frozen=True)
class Work:
    """An estimate of the tokens, GPU time and disk that some jobs need. Estimates add up."""

    sampled_tokens: float = 0
    trained_tokens: float = 0
    gpu_seconds: float = 0
    stored_bytes: float = 0
    gpu_jobs: int = 0
    loads: int = 0  # of a model onto a GPU

    def __add__(self, other: "Work") -> "Work":
        return Work(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def hours(self, card_bytes: float) -> float:
        """Return the GPU hours on a card of this size. Smaller cards are taken to be slower."""
        slowdown = next(factor for least, factor in _SLOWDOWNS.items() if card_bytes >= least)
        return (slowdown * self.gpu_seconds + self.loads * _SECONDS_TO_LOAD_A_MODEL) / 3600


def typical_tokens(experiment: Experiment) -> Tokens:
    """Return the token counts of a typical episode of this experiment."""
    if experiment.fine_tuning:
        return _SHORT_TOKENS
    return experiment.spec.generated_tokens if experiment.is_generated else experiment.spec.tokens


def loads_in(job: Job) -> int:
    """Count a job's model loads onto a GPU: the agent's, and a separate simulated user's."""
    if not (job.needs_gpu and job.experiment):
        return 0
    if job.uses_vllm:
        return job.experiment.vllm_servers.count(None) + (job.rule == "training_run")
    return len(job.experiment.vllm_servers) if "engine" in job.first.settings else 1


def work_for(
    artifact: Artifact, experiment: Experiment, billions: float, shape: Shape | None
) -> Work:
    """Estimate the tokens, GPU time and disk for one planned output, such as a trained adapter.

    `billions` is the model's size in parameters, and `shape` its architecture, if that is known.
    """
    if artifact.stage == "training_run":
        run = TrainingRunSettings.model_validate(artifact.settings)
        each_update = experiment.model_copy(update={"rollouts": run.rollouts.shape})
        one = work_for(replace(artifact, stage="train"), each_update, billions, shape)
        total = Work(stored_bytes=one.stored_bytes * len(run.checkpoints))
        for settings in [*[run.rollouts] * run.updates, *run.evaluations.values()]:
            sampling = replace(artifact, stage="sample", settings=settings.model_dump())
            total += work_for(sampling, experiment, billions, shape)
        return sum([replace(one, stored_bytes=0)] * run.updates, total)
    prefix, own, sampled = astuple(typical_tokens(experiment))
    forward_seconds = 2e9 * billions / _FLOPS
    if artifact.stage == "train":
        batch, update = experiment.rollouts, experiment.update
        prefixes = batch.tasks if experiment.spec.prefix_by_task else 1  # each passes once
        tokens = prefixes * prefix + batch.tasks * batch.episodes_per_task * own
        # An epoch is a forward pass, its repeat and a backward pass. The KL takes one more, and
        # its floor and the share kept about three.
        passes = update.epochs * (2 + update.gradient_checkpointing) + 4
        guess = 1e9 * billions * _LORA_SHARE_AT_RANK_16 * update.lora_rank / 16
        adapter = 4 * (shape.adapter_parameters(update.lora_rank) if shape else guess)
        return Work(0, tokens * update.epochs, tokens * passes * forward_seconds, adapter)
    if artifact.stage in ("sample", "common_batch"):
        batch_shape: Mapping[str, int] = artifact.settings["shape"]
        episodes = batch_shape["tasks"] * batch_shape["episodes_per_task"]
        episodes *= len(artifact.settings["policies"]) if artifact.stage == "common_batch" else 1
        seconds = own * forward_seconds + sampled * billions / _SAMPLED_TOKENS_A_SECOND_AT_1B
        stored = (prefix + own) * _STORED_BYTES_A_TOKEN
        return Work(episodes * sampled, 0, episodes * seconds, episodes * stored)
    return Work(stored_bytes=4e9 * billions if artifact.stage in ("warm_start", "fine_tune") else 0)


def paper_noise(experiment: Experiment) -> float:
    """Return how much the score gap between two arms varied from seed to seed in the paper.

    This is a standard deviation: the paper's on BFCL, or for any other benchmark that on τ²-bench.
    """
    return _PAPER_NOISE.get(experiment.benchmark, _PAPER_NOISE_TAU2)
