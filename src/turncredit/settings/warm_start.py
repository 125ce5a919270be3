"""The settings of a warm start: the supervised training that makes a base policy.

A miniature (a tiny transformer) imitates a script, and a pretrained model BFCL's own solutions.
"""

from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from turncredit.benchmarks.catalogue import TaskSource
from turncredit.benchmarks.compact import RequestSettings
from turncredit.benchmarks.split import SetAside
from turncredit.episodes.mistakes import Mechanism
from turncredit.section import Count, Index, NonNegative, Positive, Section, Share

# How far into a miniature's training each of its checkpoints is saved.
CHECKPOINTS = tuple(tenth / 10 for tenth in range(1, 10))
Mix = dict[Mechanism, Share]  # each mechanism's share of the first mistakes


class MiniatureSettings(Section):
    """A tiny transformer, trained from scratch to imitate a script with planted mistakes."""

    seed: Index
    """The random seed of the initial weights and of the demonstrations."""
    requests: Count
    """How many generated requests the script demonstrates."""
    demonstrations_per_request: Count
    """How many times the script plays each request."""
    error_rate: Share
    """The chance that the script errs at a call. With `errors_at: mix`, some calls are riskier than
    others, but the share of demonstrations with a mistake stays the same."""
    steps: Count
    """How many steps of the optimiser the imitation takes."""
    batch_episodes: Count
    """How many demonstrations each step learns from."""
    learning_rate: Positive
    """The imitation's peak learning rate."""
    errors_at: Literal["every_call", "writes", "mix"] = "every_call"
    """Which mistakes are planted: a wrong argument at `every_call` or only at `writes`, or the
    `mix` of real agents' mistakes that `mistakes` gives."""
    reads_share: Share | None = None
    """The share of the mistakes to plant outside the writes (the calls that change state). This
    moves mistakes, and does not change their number."""
    habits: Annotated[NonNegative, Field(le=5)] = 0.0
    """With `errors_at: mix`, how unevenly the mistakes fall on an episode's calls, as a coefficient
    of variation. With a value of 2, a mistake is sometimes the likeliest action, so even greedy
    decoding errs."""
    layers: Count
    """How many layers the transformer has."""
    width: Count
    """The transformer's hidden size."""
    heads: Count
    """How many attention heads a layer has. `width` / `heads` must be an even whole number."""
    architecture: Literal["llama", "gpt_neox"] = "llama"
    """The family of the transformer: `llama` or `gpt_neox`."""

    def step_at(self, checkpoint: float) -> int:
        """Return the number of the training step that lies this share of the way through."""
        return max(1, round(checkpoint * self.steps))

    @field_validator("heads")
    @classmethod
    def _even_head_size(cls, heads: int, info: ValidationInfo) -> int:
        if info.data.get("width", 0) % (2 * heads):
            raise ValueError("width / heads must be an even whole number")
        return heads


class WarmStarts(Section):
    """The settings for training several tiny base models, so that results do not rest on one.

    An experiment's seed s starts its RL from model s mod `count`.
    """

    count: Count
    """How many tiny models there are. Their own seeds count up from `miniature.seed`."""
    pilot_seed: Index
    """The seed that replaces `miniature.seed` in the pilot (the tuning run), to give it models of
    its own."""


class FineTuningSettings(Section):
    """Supervised training of a pretrained model on BFCL's solutions to some of its scenarios."""

    seed: Index
    """The random seed of the training."""
    pilot_seed: Index
    """The seed that replaces `seed` in the pilot (the tuning run), to give it a model of its
    own."""
    scenarios: Count
    """How many of BFCL's scenarios are set aside to train on."""
    pilot_scenarios: Count
    """How many further scenarios are set aside for the pilot's evaluation."""
    result_tokens: Count
    """How many tokens of a tool's result the model is shown, in training and afterwards."""
    epochs: Count
    """How many passes are made over the solutions."""
    batch_episodes: Count
    """How many solutions each step learns from."""
    learning_rate: Positive
    """The peak learning rate."""


class ImitationSettings(Section):
    """The settings for training one tiny base model to imitate a scripted agent."""

    warm_start: MiniatureSettings
    """The tiny model's size, its demonstrations and its optimiser."""
    mix: Mix | None
    """The shares of the kinds of mistake to plant, under `errors_at: mix`, and otherwise None."""
    benchmark: str
    """The benchmark on whose tools the demonstrations are played."""
    requests: RequestSettings
    """How the demonstrated requests are generated."""
    customers: tuple[int, int]
    """The slice `[start, stop]` of the shuffled customers whose requests are demonstrated."""


class CheckpointSettings(Section):
    """The settings for taking a tiny base model as it was at one step of its training."""

    step: int
    """How many steps of the optimiser the model had taken."""


class Schedule(Section):
    """The optimiser's settings for fine-tuning a pretrained model."""

    seed: int
    """The random seed of the training."""
    epochs: int
    """How many passes are made over the benchmark's solutions."""
    batch_episodes: int
    """How many trajectories each step learns from."""
    learning_rate: float
    """The peak learning rate."""


class TuningSettings(Section):
    """The settings for fine-tuning a pretrained model on a benchmark's own solutions."""

    tasks: TaskSource
    """The benchmark, and which categories of its tasks."""
    training: Schedule
    """The optimiser's settings."""
    result_tokens: int
    """How many tokens of a tool's result the model is shown."""
    set_aside: SetAside
    """How many scenarios are reserved to train on, and for the pilot."""
