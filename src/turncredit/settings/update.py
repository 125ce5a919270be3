"""The settings of the GRPO update: the section `update` of config/, and what its stages get."""

from typing import Literal

from turncredit.section import BatchShape, Count, NonNegative, Positive, Section


class UpdateSettings(Section):
    """One GRPO update of a LoRA adapter, on one batch of episodes."""

    learning_rate: Positive
    """AdamW's learning rate, before the experiment's and the arm's `lr_scale`."""
    epochs: Count
    """How many passes are made over the batch. Each ends in one step of the optimiser."""
    ratio_clip: Positive
    """PPO's ε: the ratio of new to old probability is clipped to within this of 1."""
    gradient_clip: Positive
    """The norm to which a larger gradient is scaled down."""
    kl_coefficient: NonNegative
    """The weight in the loss of the KL penalty toward the base policy."""
    aggregation: Literal["turn", "token"]
    """How tokens' losses are combined. `turn` takes the mean within each turn and sums the turns.
    `token` takes the mean over all the sampled tokens, as TRL does."""
    lora_rank: Count
    """The rank of the LoRA adapter."""
    lora_alpha: Count
    """LoRA's alpha. The adapter's output is scaled by alpha / rank."""
    max_tokens: Count
    """The length of the longest episode that is trained on whole."""
    overlong: Literal["exclude", "cut"]
    """Whether to `exclude` an episode that passes `max_tokens`, or to `cut` it there."""
    micro_batch_tokens: Count
    """How many tokens go through the model at once. This bounds memory, and changes the gradient
    only by rounding."""
    gradient_checkpointing: bool
    """Whether to save memory by computing activations again in the backward pass."""
    share_branches: bool = False
    """Whether a task's episodes are computed once up to where they diverge, which suits short
    episodes. This changes the gradient only by rounding."""


class TrainSettings(Section):
    """The settings for training one arm's adapter with one GRPO update, on one seed."""

    update: UpdateSettings
    """The GRPO update, with the experiment's and the arm's `lr_scale` applied to its rate."""
    temperature: float
    """The temperature at which the batch was sampled."""
    precision: str
    """The model's number type: `float32`, `float16` or `bfloat16`."""
    seed: int
    """The experiment's seed, which fixes the adapter's initial weights."""
    max_turn_tokens: int | None = None
    """The batch's limit on a turn's tokens, to count the turns that reached it."""


class GradientSettings(TrainSettings):
    """The settings for estimating a credit scheme's gradient, to compare with the true one."""

    batch: BatchShape
    """The size of the training batch for which an update's gain is predicted."""
