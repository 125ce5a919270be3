"""TRL's `GRPOTrainer`, with a credit scheme in place of its one advantage an episode.

TRL has no public hook for advantages, so this overrides three of its private methods.
"""

from typing import Any, get_args

import torch
from accelerate.utils import gather_object
from trl import GRPOTrainer

from turncredit.credit.arrays import Control, require_choice
from turncredit.integrations.scheme import FIELDS, Scheme, TokenMean, turn_starts
from turncredit.seeding import seed_from

_MEANS: dict[str, TokenMean] = {
    "dapo": "batch",
    "cispo": "batch",
    "grpo": "episode",
    "sapo": "episode",
    "dr_grpo": "none",
}


class TurnCreditTrainer(GRPOTrainer):  # type: ignore[misc]
    """A `GRPOTrainer` that gives each turn of a completion an advantage of its own.

    Args:
        scheme: The rule that computes those advantages: a `Scheme`, a built-in scheme's name, or
            the path of a Python file that defines one.
        control: For a control experiment, permutes each episode's turn advantages (`shuffle`), does
            so apart for turns with and without tool calls (`shuffle_within_type`), or evens them
            out (`flatten`).

    All other arguments are those of `GRPOTrainer`.
    """

    def __init__(
        self, *args: Any, scheme: Scheme | str, control: Control | None = None, **kwargs: Any
    ) -> None:
        require_choice("control", control, (*get_args(Control), None))
        self.scheme = scheme if isinstance(scheme, Scheme) else Scheme(scheme)
        self.scheme_control = control
        super().__init__(*args, **kwargs)
        require_choice("loss_type", self.loss_type, list(_MEANS))
        normalisation = self.scale_rewards, self.multi_objective_aggregation
        if normalisation != ("group", "sum_then_normalize"):
            raise ValueError(
                "the scheme normalises the rewards itself, so leave `scale_rewards` and "
                "`multi_objective_aggregation` at their defaults"
            )

    def report(self, index: int, row: dict[str, Any], completion: Any) -> dict[str, Any]:
        """Return what the credit scheme may know of one episode's turns. Override this to add more.

        Args:
            index: The episode's place in this process's batch, and so in `self.environments`.
            row: The dataset's row, with the extra fields that `rollout_func` returned.
            completion: The episode's messages, or its text, as a reward function gets them.

        Returns:
            Any of `turn_scores`, `progress`, `calls`, `kinds`, `observations` and `success`. When
            TRL runs the tools, `calls` has the name and the result of each executed call.
        """
        given = {name: row[name] for name in FIELDS if name in row}
        if self.tools and not given.keys() & {"calls", "kinds"}:
            calls = given["calls"] = []
            for message in completion:
                if message["role"] == "tool":
                    calls[-1].append({"name": message["name"], "result": message["content"]})
                else:
                    calls.append([])
        return given

    def _calculate_rewards(self, inputs: Any, prompts: Any, completions: Any, *rest: Any) -> Any:
        by_function = super()._calculate_rewards(inputs, prompts, completions, *rest)
        rewards = (by_function * self.reward_weights.to(by_function)).nansum(dim=1)
        self._rewards = rewards.masked_fill(by_function.isnan().all(dim=1), torch.nan).tolist()
        self._reports = list(map(self.report, range(len(inputs)), inputs, completions))
        return by_function

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        taken = [name for name in FIELDS if name in inputs[0]]
        if taken:
            raise ValueError(f"rename the dataset's column `{taken[0]}`: rollouts use that name")
        batch: dict[str, Any] = super()._generate_and_score_completions(inputs)
        mask = (batch["completion_mask"] * batch.get("tool_mask", 1)).cpu().numpy()
        # A group may be spread over several processes. TRL has already gathered its rewards.
        counts = gather_object([len(turn_starts(marks)) for marks in mask])
        size = self.num_generations if self.model.training else self.num_generations_eval
        groups = [index // size for index in range(len(counts))]
        seed = seed_from(self.args.seed, self.state.global_step)
        reports = gather_object(self._reports)
        advantages = self.scheme.turn_advantages(
            self._rewards, groups, counts, reports, self.scheme_control, seed
        )
        local = advantages[self.accelerator.process_index * len(mask) :][: len(mask)]
        mean_length = float(batch["num_items_in_batch"]) / len(counts)
        per_token = self.scheme.token_advantages(local, mask, _MEANS[self.loss_type], mean_length)
        return batch | {"advantages": torch.tensor(per_token).to(batch["advantages"])}

    def _compute_loss(self, model: Any, inputs: dict[str, Any]) -> Any:
        # TRL trims each micro-batch's padding, but not that of its advantages.
        trimmed = inputs["advantages"][:, : inputs["completion_ids"].shape[1]]
        return super()._compute_loss(model, inputs | {"advantages": trimmed})
