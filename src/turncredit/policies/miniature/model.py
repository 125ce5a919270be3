"""The miniature's network: an ordinary Transformers Llama, very small."""

import torch
from transformers import LlamaConfig, LlamaForCausalLM

from turncredit.policies.miniature.vocabulary import END, TOKEN_IDS, WORDS
from turncredit.seeding import seed_from
from turncredit.settings.miniature import MiniatureSettings


def new_miniature(settings: MiniatureSettings) -> LlamaForCausalLM:
    torch.manual_seed(seed_from("miniature", settings.seed))
    config = LlamaConfig(
        vocab_size=len(WORDS),
        num_hidden_layers=settings.layers,
        hidden_size=settings.width,
        intermediate_size=2 * settings.width,
        num_attention_heads=settings.heads,
        initializer_range=0.5 * settings.width**-0.5,  # the default suits far wider models
        bos_token_id=None,
        eos_token_id=TOKEN_IDS[END],
    )
    return LlamaForCausalLM(config)
