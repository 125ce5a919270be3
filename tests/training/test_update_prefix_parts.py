"""The two parts of prefix sharing that need no model: its attention, and who shares what."""

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from turncredit.training.batch import MIN_PREFIX_TOKENS, prefix_runs
from turncredit.training.prefix_attention import joined_attention, merged_attention


def textbook_attention(query, prefix, own, scale):
    keys, values = (torch.cat(parts, dim=2) for parts in zip(prefix, own, strict=True))
    head_of = torch.arange(query.shape[1]) * keys.shape[1] // query.shape[1]
    scores = query @ keys[:, head_of].mT * scale
    future = torch.ones(scores.shape[2:], dtype=torch.bool).triu(prefix[0].shape[2] + 1)
    return scores.masked_fill(future, -torch.inf).softmax(dim=-1) @ values[:, head_of]


@pytest.mark.parametrize("attention", [merged_attention, joined_attention])
@settings(max_examples=40)
@given(
    prefix=st.integers(1, 70),
    own=st.integers(1, 70),
    key_heads=st.integers(1, 3),
    repeats=st.integers(1, 4),
    scale=st.floats(0.01, 4),
    seed=st.integers(0, 2**31),
)
@example(prefix=600, own=800, key_heads=1, repeats=2, scale=0.3, seed=0)  # several kernel blocks
def test_output_and_gradients_are_the_textbook_ones(
    attention, prefix, own, key_heads, repeats, scale, seed
):
    torch.manual_seed(seed)
    shapes = [(own, key_heads * repeats), *[(prefix, key_heads)] * 2, *[(own, key_heads)] * 2]
    inputs = [torch.randn(1, *shape, 8).transpose(1, 2) for shape in shapes]
    upstream = torch.randn(inputs[0].shape)

    def results(attend, dtype):
        leaves = [tensor.to(dtype, copy=True).requires_grad_() for tensor in inputs]
        output = attend(leaves[0], leaves[1:3], leaves[3:], scale)
        gradients = torch.autograd.grad(output, leaves, upstream.to(dtype))
        return [tensor.float() for tensor in (output, *gradients)]

    found, expected = results(attention, torch.float32), results(textbook_attention, torch.float64)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=2e-4)


def prompts(*spellings):
    """A letter stands for a stretch of tokens that is just long enough to share."""
    return [tuple(ord(c) for c in word for _ in range(MIN_PREFIX_TOKENS)) for word in spellings]


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        ([], []),
        (["a", "b"], [([0], 0), ([1], 0)]),
        (["aa", "aa", "b"], [([0, 1], 2), ([2], 0)]),
        # A long system prompt and short requests, and then a short one and each task's tools.
        (["sssa", "sssa", "sssb", "sssb"], [([0, 1, 2, 3], 3)]),
        (["saaa", "saaa", "sbbb", "sbbb"], [([0, 1], 4), ([2, 3], 4)]),
    ],
)
def test_runs_save_the_most_tokens(spellings, expected):
    runs = prefix_runs(prompts(*spellings))
    assert [(list(run), length / MIN_PREFIX_TOKENS) for run, length in runs] == expected


def test_the_miniature_is_too_short_to_share(laptop):
    longest = max(e.sampling.max_episode_tokens for e in laptop.experiments.values())
    assert [length for _, length in prefix_runs([(0,) * (longest - 1)] * 2)] == [0, 0]
