"""Per-turn credit in TRL's GRPOTrainer: `python examples/trl_trainer.py MODEL SCHEME`.

The agent answers three questions, and each answer that starts with a letter from a to m is a third
of its reward. SCHEME is a built-in scheme's name or a file. Replace `play` with your environment.
"""

import sys
from collections.abc import Sequence
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig
from trl import GRPOConfig

from turncredit.integrations.trl import TurnCreditTrainer

TURNS, TURN_TOKENS, GROUP = 3, 4, 4


def play(prompt: str, model: Any, tokenizer: Any) -> dict[str, Any]:
    """Sample one episode, with the mask of the agent's tokens and the score after each turn."""
    prompt_ids = tokenizer.encode(prompt)
    token_ids, mask, progress = list(prompt_ids), [], [0.0]
    for _ in range(TURNS):
        question = tokenizer.encode("\nA word?\n", add_special_tokens=False)
        context = torch.tensor([token_ids + question], device=model.device)
        sampling = {"do_sample": True, "temperature": 1.0, "top_k": 0, "top_p": 1.0}
        output = model.generate(context, max_new_tokens=TURN_TOKENS, **sampling)
        answer = output[0, context.shape[1] :].tolist()
        token_ids += question + answer
        mask += [0] * len(question) + [1] * len(answer)
        is_right = "a" <= tokenizer.decode(answer).strip()[:1].lower() <= "m"
        progress.append(progress[-1] + is_right / TURNS)
    return {
        "prompt_ids": prompt_ids,
        "completion_ids": token_ids[len(prompt_ids) :],
        "logprobs": [0.0] * len(mask),  # used only with vLLM
        "env_mask": mask,
        "progress": progress[1:],
    }


def roll_out(prompts: Sequence[str], trainer: Any) -> dict[str, Any]:
    """Sample an episode for each prompt, and return each field as a list, as TRL wants it."""
    episodes = [play(prompt, trainer.model, trainer.processing_class) for prompt in prompts]
    return {key: [episode[key] for episode in episodes] for key in episodes[0]}


def final_progress(progress: Sequence[Sequence[float]], **_: Any) -> list[float | None]:
    """Reward each episode with its score after the last turn."""
    return [scores[-1] for scores in progress]


def make_trainer(model: str, scheme: str = "per_turn", steps: int = 4) -> TurnCreditTrainer:
    return TurnCreditTrainer(
        scheme=scheme,
        model=model,
        train_dataset=Dataset.from_dict({"prompt": [f"Guest {n}." for n in range(64)]}),
        rollout_func=roll_out,
        reward_funcs=final_progress,
        peft_config=LoraConfig(target_modules="all-linear"),
        args=GRPOConfig(
            output_dir="trl_output",
            num_generations=GROUP,
            per_device_train_batch_size=2,
            gradient_accumulation_steps=GROUP,
            loss_type="grpo",
            learning_rate=1e-3,
            max_steps=steps,
            logging_steps=1,
            use_cpu=not torch.cuda.is_available(),
            bf16=False,
            gradient_checkpointing=False,
            save_strategy="no",
            report_to="none",
        ),
    )


if __name__ == "__main__":
    make_trainer(sys.argv[1], sys.argv[2]).train()
