"""Credit the turns that the base policy was least sure of. This scheme loads a model."""

import numpy as np

from turncredit.credit import Batch, Group, split


def annotate(batch: Batch) -> list[list[float]]:
    """The entropy of the policy, summed over each turn's sampled tokens."""
    import torch
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(str(batch.policy), device_map=batch.device)
    entropies = []
    for episode in batch.episodes:
        token_ids: list[int] = []
        spans = []
        for turn in episode.turns:
            token_ids += (*turn.context_ids, *turn.sampled_ids)
            spans.append(slice(len(token_ids) - len(turn.sampled_ids) - 1, len(token_ids) - 1))
        with torch.no_grad():
            logits = model(torch.tensor([token_ids], device=batch.device)).logits[0]
        entropy = torch.special.entr(logits.float().softmax(-1)).sum(-1)
        entropies.append([entropy[span].sum().item() for span in spans])
    return entropies


def credit(group: Group, power: float = 1.0) -> list[np.ndarray | None]:
    pairs = zip(group.advantages, group.annotations, strict=True)
    return [split(advantage, entropy**power) for advantage, entropy in pairs]
