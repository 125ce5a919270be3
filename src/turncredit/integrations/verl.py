"""Register a credit scheme, and its shuffle control, as advantage estimators of verl.

verl hands an estimator only the token rewards, the response mask, each episode's group and the
`algorithm` section of the config. So `register` also wraps the method by which verl's trainer
computes advantages, to fetch the `extra_fields` that each agent loop returned.
"""

from contextvars import ContextVar
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
import transfer_queue
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from verl.trainer.ppo.core_algos import register_adv_est
from verl.trainer.ppo.v1 import PPOTrainer

from turncredit.credit.arrays import Control, require_choice
from turncredit.integrations.scheme import Scheme, TokenMean, turn_starts

_MEANS: dict[str, TokenMean] = {
    "token-mean": "batch",
    "seq-mean-token-mean": "episode",
    "seq-mean-token-sum": "none",
    "seq-mean-token-sum-norm": "none",
    "token-sum": "none",
}
_names = set[str]()
_extra_fields = ContextVar[list[dict[str, Any]]]("extra_fields")
_verl_compute_advantage = PPOTrainer._compute_advantage


def register(
    name: str,
    scheme: Scheme | str,
    *,
    shuffle: Literal["all", "within_type"] = "all",
    scores_on_tokens: bool = False,
) -> None:
    """Register a scheme of per-turn advantages with verl, as an `algorithm.adv_estimator`.

    It also registers `<name>_shuffled`, a control that moves each episode's advantages to random
    turns. Call this in the process that runs verl's training loop, which is a Ray actor.

    Args:
        name: The estimator's name, which none of verl's own may have.
        scheme: A `Scheme`, a built-in scheme's name, or the path of a scheme file.
        shuffle: Whether the control permutes the advantages of all of an episode's turns, or those
            of the turns with tool calls apart from the others.
        scores_on_tokens: Says that verl's token rewards hold what each turn added to the verifier's
            score, on that turn's tokens or on those before the next turn.
    """
    require_choice("shuffle", shuffle, ("all", "within_type"))
    loaded = scheme if isinstance(scheme, Scheme) else Scheme(scheme)
    shuffled: Control = "shuffle" if shuffle == "all" else "shuffle_within_type"
    for key, control in ((name, None), (f"{name}_shuffled", shuffled)):
        register_adv_est(key)(partial(_estimate, loaded, control, scores_on_tokens))
        _names.add(key)
    PPOTrainer._compute_advantage = _compute_advantage


def _estimate(
    scheme: Scheme, control: Control | None, scores_on_tokens: bool, **given: Any
) -> tuple[torch.Tensor, torch.Tensor]:
    """Serve as verl's advantage estimator, giving each token its turn's advantage by `scheme`.

    `given` are the keyword arguments that verl passes. Returns the advantages and the returns,
    which are equal, of shape (episodes, tokens).
    """
    mean = _check_config(given["config"], scores_on_tokens)
    rewards, groups = given["token_level_rewards"].cpu(), given["index"]
    mask = given["response_mask"].cpu().long().numpy()
    # verl pads a batch with rows that have no sampled token, in a group of their own.
    sampled = set(groups[mask.any(axis=1)])
    rows = [row for row, group in enumerate(groups) if group in sampled]
    extra_fields = _extra_fields.get([{}] * len(mask))
    reports = [dict(extra_fields[row]) for row in rows]
    starts = [turn_starts(mask[row]) for row in rows]
    if scores_on_tokens:
        for report, scores, first_tokens in zip(reports, rewards[rows], starts, strict=True):
            report["turn_scores"] = np.add.reduceat(scores.double().numpy(), first_tokens)
    outcomes, counts = rewards[rows].sum(dim=1), list(map(len, starts))
    # One seed gives a new shuffle at every step, since verl draws the groups' names at random.
    advantages = scheme.turn_advantages(outcomes, groups[rows], counts, reports, control, seed=0)
    per_token = np.zeros(mask.shape, dtype=np.float32)
    mean_length = mask.sum() / max(len(rows), 1)
    per_token[rows] = scheme.token_advantages(advantages, mask[rows], mean, mean_length)
    result = torch.from_numpy(per_token).to(given["response_mask"].device)
    return result, result


def _check_config(config: Any, scores_on_tokens: bool) -> TokenMean:
    """Check verl's `algorithm` config, and return which tokens its loss takes the mean over.

    Raises ValueError for settings under which the turns or their scores would be misread.
    """
    try:
        mode = OmegaConf.select(config, "..actor_rollout_ref.actor.loss_agg_mode")
    except (AttributeError, OmegaConfBaseException) as error:
        raise ValueError("`config` must be the `algorithm` section of verl's config") from error
    require_choice("actor_rollout_ref.actor.loss_agg_mode", mode, list(_MEANS))
    if "token" in str(OmegaConf.select(config, "rollout_correction.rollout_rs")):
        raise ValueError("`rollout_rs` must reject whole sequences, since holes would split turns")
    if scores_on_tokens and config.get("use_kl_in_reward"):
        raise ValueError("`use_kl_in_reward` would count as turn scores. Use `use_kl_loss`")
    return _MEANS[mode]


def _compute_advantage(trainer: Any, batch: Any, metrics: Any) -> Any:
    """Run verl's own advantage step, letting our estimators read each episode's `extra_fields`."""
    if trainer.config.algorithm.adv_estimator not in _names:
        return _verl_compute_advantage(trainer, batch, metrics)
    if not all(key.endswith("_0") for key in batch.keys):  # a key ends in the output's number
        raise ValueError("a scheme needs each episode in one row, but an agent loop gave several")
    stored = transfer_queue.kv_batch_get(
        keys=batch.keys, partition_id=batch.partition_id, select_fields=["extra_fields"]
    )
    before = _extra_fields.set(stored.pop("extra_fields").tolist())
    try:
        return _verl_compute_advantage(trainer, batch, metrics)
    finally:
        _extra_fields.reset(before)
