"""Per-turn credit in TRL's GRPOTrainer: `python examples/trl_trainer.py MODEL SCHEME`.

The agent answers three questions, and each answer that starts with a letter from a to m is a third
of its reward. Replace `play` with your own environment.
"""

import sys
from collections.abc import Sequence
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig
from trl import GRPOConfig, GRPOTrainer

from turncredit.credit import spread_to_tokens, turn_advantages

TURNS, TURN_TOKENS, GROUP = 3, 4, 4


class TurnCreditTrainer(GRPOTrainer):  # type: ignore[misc]
    """TRL takes advantages of shape episodes × tokens, in place of its one an episode."""

    scheme = "per_turn"

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        batch: dict[str, Any] = super()._generate_and_score_completions(inputs)
        progress = [row["progress"] for row in inputs]  # TRL copies it there from `roll_out`
        advantages = turn_advantages(
            [scores[-1] for scores in progress],
            progress,
            self.scheme,
            groups=[index // GROUP for index in range(len(inputs))],
            seed=self.state.global_step,
        )
        sampled = batch["tool_mask"] * batch["completion_mask"]
        per_token = spread_to_tokens(advantages, sampled.cpu(), mean_over_turn=True)
        # TRL's `grpo` loss divides by an episode's tokens. Ours is a mean within each turn, summed.
        per_token *= sampled.sum(dim=1, keepdim=True).cpu().numpy()
        return batch | {"advantages": torch.tensor(per_token).to(batch["advantages"])}

    def _compute_loss(self, model: Any, inputs: dict[str, Any]) -> Any:
        # TRL trims each micro-batch's padding, but not that of its advantages.
        trimmed = inputs["advantages"][:, : inputs["completion_ids"].shape[1]]
        return super()._compute_loss(model, inputs | {"advantages": trimmed})


def play(prompt: str, model: Any, tokenizer: Any) -> dict[str, Any]:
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
    episodes = [play(prompt, trainer.model, trainer.processing_class) for prompt in prompts]
    return {key: [episode[key] for episode in episodes] for key in episodes[0]}


def final_progress(progress: Sequence[Sequence[float]], **_: Any) -> list[float | None]:
    """For TRL's logs."""
    return [scores[-1] for scores in progress]


def make_trainer(model: str, scheme: str = "per_turn", steps: int = 4) -> TurnCreditTrainer:
    trainer = TurnCreditTrainer(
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
    trainer.scheme = scheme
    return trainer


if __name__ == "__main__":
    make_trainer(sys.argv[1], sys.argv[2]).train()
