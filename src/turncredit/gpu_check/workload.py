"""The work that the GPU check runs: a GRPO update, on random weights and random episodes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from peft import PeftModel
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedModel

from turncredit.episodes.record import Episode, Stop, Turn
from turncredit.policies.loading import on_same_weights
from turncredit.training.adapters import with_fresh_adapter
from turncredit.training.batch import MicroBatch, build_batch
from turncredit.training.footprint import SHAPES, Shape
from turncredit.training.update import UpdateReport, update

TEMPERATURE = 0.7
_TURNS = 4
_SAMPLED_SHARE = 0.25  # of what follows the prompt


class Finding(NamedTuple):
    """One line of the GPU check's report: what was checked, and how it came out."""

    status: str  # ok, FAILED, not checked, or measured for a figure that has no limit
    name: str
    detail: str


def pass_or_fail(is_sound: bool, name: str, detail: str) -> Finding:
    """Return a line of the report, with the status "ok" if `is_sound` and otherwise "FAILED"."""
    return Finding("ok" if is_sound else "FAILED", name, detail)


@dataclass(frozen=True)
class Update:
    """The GRPO hyperparameters with which a GPU is tested, as the GPU experiments configure them.

    They are copied into a plain class, since an offline GPU node may lack pydantic.
    """

    max_tokens: int
    learning_rate: float = 5e-5
    epochs: int = 2
    ratio_clip: float = 0.2
    gradient_clip: float = 1.0
    kl_coefficient: float = 1e-3
    aggregation: str = "turn"
    lora_rank: int = 16
    lora_alpha: int = 32
    overlong: str = "exclude"
    micro_batch_tokens: int = 2048
    gradient_checkpointing: bool = True
    share_branches: bool = False


@dataclass(frozen=True)
class Workload:
    """The shape of a model, a precision and the settings of an update, to be tried on a device."""

    shape: Shape
    precision: str
    update: Any  # an `Update`, which the trainer takes in place of its `UpdateSettings`
    prefix: int = 4500  # the tokens of the system prompt and the tools
    device: str = "cuda"

    def cut_down(self, **shape: Any) -> "Workload":
        """Return this GPU test's setup with a two-layer model, so that two copies fit in memory.

        `shape` overrides other sizes of the model, by their names in config.json.
        """
        return replace(self, shape=replace(self.shape, num_hidden_layers=2, **shape))

    def random_model(self) -> PreTrainedModel:
        """Build the model with random weights, on the device, since the host may lack memory."""
        torch.manual_seed(0)
        limits: Any = {"max_position_embeddings": 32768, "bos_token_id": None, "eos_token_id": 0}
        config = AutoConfig.for_model(**asdict(self.shape) | limits)
        dtype = getattr(torch, self.precision)
        with torch.device(self.device):
            model: PreTrainedModel = AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
        return model

    def random_batch(self, tokens: int, prefix: int) -> list[MicroBatch]:
        """Return a test batch for the trainer: three episodes of about `tokens` random tokens.

        Two of them share their first `prefix` tokens, to exercise the sharing of a prompt.
        """
        rng = np.random.default_rng(0)

        def words(count: int) -> tuple[int, ...]:
            return tuple(rng.integers(self.shape.vocab_size, size=count).tolist())

        step = (tokens - prefix) // _TURNS
        said, shared = int(step * _SAMPLED_SHARE), words(prefix)
        episodes = []
        for prompt in (shared, shared, words(prefix)):
            starts = [prompt, *[()] * (_TURNS - 1)]
            episodes.append(episode_of([(s + words(step - said), words(said), ()) for s in starts]))
        return self.batch_of(episodes, [1.0, -1.0, 0.5])

    def batch_of(self, episodes: Sequence[Episode], credit: Sequence[float]) -> list[MicroBatch]:
        """Return the trainer's micro-batches, with `credit[i]` on every turn of episode i."""
        advantages = [np.full(len(e.turns), c) for e, c in zip(episodes, credit, strict=True)]
        device = torch.device(self.device)
        return build_batch(episodes, advantages, self.update, device).micro_batches

    def adapted(self, base: PreTrainedModel) -> PeftModel:
        """Return `base` with a new LoRA adapter, sharing its weights and leaving it unchanged."""
        return with_fresh_adapter(on_same_weights(base), self.update, seed=1)

    def trained(
        self, base: PreTrainedModel, batches: Sequence[MicroBatch], **changes: Any
    ) -> tuple[UpdateReport, torch.Tensor]:
        """Run one update, with any settings changed. Return its report and its last gradient."""
        model = self.adapted(base)
        report = update(model, batches, replace(self.update, **changes), TEMPERATURE)
        gradients = [p.grad.flatten().cpu() for p in model.parameters() if p.grad is not None]
        return report, torch.cat(gradients)


def episode_of(turns: Sequence[tuple[Sequence[int], Sequence[int], Sequence[float]]]) -> Episode:
    """Build an episode from each turn's context tokens, sampled tokens and log-probabilities.

    Where a turn's log-probabilities are empty, zeros take their place.
    """
    made = []
    for context, sampled, logprobs in turns:
        turn = Turn((), 0.0, "", context_ids=tuple(context), sampled_ids=tuple(sampled))
        made.append(replace(turn, logprobs=tuple(logprobs) or (0.0,) * len(sampled)))
    return Episode("", 0, 0, tuple(made), Stop.FINISHED, False, False, 0.0, 0.0)


# Each scale's largest model. A test holds these to config/.
SCALES = {
    "gpu24": Workload(SHAPES["Qwen/Qwen3-4B"], "float16", Update(12288, kl_coefficient=6e-4)),
    "paper": Workload(SHAPES["Qwen/Qwen3-14B"], "float16", Update(16384, micro_batch_tokens=16384)),
}
# Tiny, since few processors are quick in float16. Its outputs are smaller than a real model's, so
# its update is too: rounding must still have something to lose.
REHEARSAL = Workload(
    Shape(2, 64, 128, 4, 2, 32, 512),
    "float16",
    Update(1024, learning_rate=5e-6, micro_batch_tokens=1),
    prefix=320,
    device="cpu",
)
