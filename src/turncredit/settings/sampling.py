"""The settings of sampling: the section `sampling` of config/, and what the stage is given."""

from pydantic import Field

from turncredit.benchmarks.compact import RequestBatch
from turncredit.benchmarks.split import SetAside, TaskSettings
from turncredit.section import BatchShape, Count, Positive, Section
from turncredit.settings.model import ChatModel


class SamplingSettings(Section):
    """How the policy's episodes are sampled, for training and for evaluation."""

    temperature: Positive
    """The sampling temperature. There is no top-p or top-k."""
    max_turns: Count
    """The most agent turns in an episode. An episode that this limit ends has failed."""
    max_turn_tokens: Count
    """The most tokens that the agent may sample in one turn."""
    max_episode_tokens: Count
    """The most tokens in a whole episode. An episode that this limit ends has failed."""
    batch_episodes: Count
    """How many episodes the `torch` engine samples side by side."""


class PlayedUser(Section):
    """The settings of the language model that plays the user while episodes are sampled."""

    model: ChatModel
    """The name and call format of the pretrained model that plays the user."""
    temperature: float
    """The temperature at which the user's messages are sampled."""
    max_turn_tokens: int
    """The most tokens that one message of the user's may have."""


class SampleSettings(Section):
    """The settings for sampling one batch of episodes, whatever its kind of task."""

    sampling: SamplingSettings
    """The sampling temperature, and the limits on an episode."""
    engine: str
    """What samples the episodes: `torch` or `vllm`."""
    precision: str
    """The model's number type: `float32`, `float16` or `bfloat16`."""
    model: ChatModel | None
    """The pretrained policy, or None for one of our tiny models."""
    seed: int
    """The experiment's seed, from which each episode's random numbers are derived."""
    shape: BatchShape
    """How many tasks the batch has, and how many episodes of each."""
    held_out_set: int = 0
    """Which set of held-out tasks is evaluated on. Training avoids it and the earlier sets."""
    update: int | None = None
    """In a run of many updates, the number of the update that the batch is for. Otherwise None."""
    streams: dict[str, list[str | int]] = Field({})
    """Further names that seed a policy's random numbers, where it must not share the usual ones."""
    policies: list[str] = Field([])
    """The names of the policies that a vLLM server must make room for."""
    lora_rank: int = 0
    """The rank of the adapters that a vLLM server must make room for."""
    vllm_arguments: list[str] = Field([])
    """The arguments of `vllm serve`, since some, such as --quantization, change what is sampled."""
    own_servers: list[bool] = Field([], exclude_if=lambda named: not any(named))
    """For the agent, and then for the user, whether the settings name a running server."""


class GeneratedSample(SampleSettings, RequestBatch):
    """The settings for sampling a tiny model's episodes on tasks that we generate."""


class OwnTasksSample(SampleSettings):
    """The settings for sampling a pretrained model's episodes on a benchmark's own tasks."""

    model: ChatModel
    """The name and call format of the pretrained policy."""
    tasks: TaskSettings
    """The benchmark, and how its tasks are split between training and evaluation."""
    held_out_tasks: int
    """How many tasks each held-out set has. A training batch needs this too, to avoid them."""
    purpose: str
    """Which tasks the batch takes: `training`, `held_out`, `screen` or `pilot`."""
    user: PlayedUser | None = None
    """The simulated user, or None on a benchmark whose user's words are fixed."""


class FineTunedSample(OwnTasksSample):
    """The settings for sampling episodes from a pretrained model that we fine-tuned.

    They add a limit on the length of tool results in its prompts, and the tasks to keep out of the
    batch because fine-tuning or hyperparameter tuning uses them.
    """

    result_tokens: int
    """How many tokens of a tool's result the model is shown."""
    set_aside: SetAside
    """The scenarios that fine-tuning and the pilot reserve, and that other batches avoid."""
