"""Estimates a model's memory from its shape alone. `make gpu-check` tests the estimates."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

LOGITS_PER_CHUNK = 2**26  # the most that the trainer holds at once: 256 MB in float32
BYTES = {"float32": 4, "bfloat16": 2, "float16": 2}


@dataclass(frozen=True)
class Shape:
    """The sizes of a decoder like Llama, under the names that its config.json gives them."""

    num_hidden_layers: int
    hidden_size: int
    intermediate_size: int
    num_attention_heads: int
    num_key_value_heads: int
    head_dim: int
    vocab_size: int
    tie_word_embeddings: bool = False
    model_type: str = "qwen3"

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self | None:
        """Read a model's config.json. Returns None for other kinds, like mixtures of experts."""
        if config.get("model_type") not in ("llama", "mistral", "qwen2", "qwen3"):
            return None
        given = {name: config[name] for name in cls.__annotations__ if config.get(name)}
        try:
            heads = given["num_attention_heads"]
            usual = {"num_key_value_heads": heads, "head_dim": given["hidden_size"] // heads}
            return cls(**usual | given)
        except (KeyError, TypeError):
            return None

    @property
    def queries(self) -> int:
        """The total width of a layer's query heads."""
        return self.num_attention_heads * self.head_dim

    @property
    def keys(self) -> int:
        """The total width of a layer's key heads, which is also that of its value heads."""
        return self.num_key_value_heads * self.head_dim

    @property
    def parameters(self) -> int:
        """The number of the model's weights, not counting those of its norms."""
        layer = 2 * self.queries + 2 * self.keys + 3 * self.intermediate_size
        tables = self.vocab_size * (1 if self.tie_word_embeddings else 2)
        return self.hidden_size * (self.num_hidden_layers * layer + tables)

    def adapter_parameters(self, rank: int) -> int:
        """Count the weights of a LoRA adapter of this rank on each layer's seven matrices."""
        sides = 7 * self.hidden_size + 2 * self.queries + 2 * self.keys + 3 * self.intermediate_size
        return self.num_hidden_layers * rank * sides


_LLAMA_8B = Shape(32, 4096, 14336, 32, 8, 128, 128256, model_type="llama")
# The models that the scales use, so that the preflight and the GPU check need no network for them.
SHAPES = {
    "Qwen/Qwen3-4B": Shape(36, 2560, 9728, 32, 8, 128, 151936, tie_word_embeddings=True),
    "Qwen/Qwen3-8B": Shape(36, 4096, 12288, 32, 8, 128, 151936),
    "Qwen/Qwen3-14B": Shape(40, 5120, 17408, 40, 8, 128, 151936),
    "meta-llama/Llama-3.1-8B-Instruct": _LLAMA_8B,
    "Team-ACE/ToolACE-2-Llama-3.1-8B": _LLAMA_8B,
}


def update_bytes(
    shape: Shape, precision: str, rank: int, checkpointing: bool, tokens: int, prefix: int
) -> float:
    """Estimate the peak bytes of an update's tensors.

    The longest episode has `tokens` tokens, and may share the first `prefix` with other episodes.
    """
    size, layers = BYTES[precision], shape.num_hidden_layers
    width, wide, queries = shape.hidden_size, shape.intermediate_size, shape.queries
    # What one layer saves for each token. In 16 bits, each LoRA has a float32 copy of its input.
    saved = 16 * width + (4 + 3 * size) * wide + 2 * size * (queries + shape.keys)
    saved += 12 * width + 4 * queries if size == 2 else 0
    saved += 4 * (queries + shape.keys) if shape.model_type == "qwen3" else 0  # their norms
    held = layers * tokens * (size * width if checkpointing else saved)
    # On top of that comes either one layer's backward pass, or a chunk of logits.
    backward = (saved if checkpointing else 0) + 6 * wide + 8 * width
    logits = 16 * LOGITS_PER_CHUNK
    # A prefix keeps its keys and values, float32 copies of them, and their gradients.
    prefix = min(prefix, tokens)
    shared = layers * prefix * 2 * shape.keys * (10 if size == 2 else 8)
    peaks = (
        held + max(logits, tokens * backward),
        held + shared + max(logits, max(prefix, tokens - prefix) * backward),
        logits + (4 * shape.vocab_size * width if size == 2 else 0),  # for `update_kept`
    )
    # The adapter comes with its gradient and Adam's two moments.
    return size * shape.parameters + 16 * shape.adapter_parameters(rank) + max(peaks)


def sampling_bytes(shape: Shape, precision: str, tokens: int, adapter_ranks: int) -> float:
    """Estimate a sampler's bytes: its weights, its adapters, and a KV cache of `tokens` tokens."""
    cache = shape.num_hidden_layers * tokens * 2 * shape.keys
    return BYTES[precision] * (shape.parameters + shape.adapter_parameters(adapter_ranks) + cache)


def on_a_gpu(tensor_bytes: float) -> float:
    """Add to the bytes of tensors a guessed allowance for CUDA's context and allocator."""
    return 1.08 * tensor_bytes + 1e9
