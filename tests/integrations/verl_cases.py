"""Run in verl's own environment: credit the batch in `given.json` for each case there.

Everything is the real verl, from its config to its policy loss, but for the queue that holds the
rollouts. That queue needs Ray, so a dictionary stands in for it.
"""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
import transfer_queue
from hydra import compose, initialize_config_module
from verl import DataProto
from verl.experimental.agent_loop import AgentLoopOutput
from verl.trainer.ppo.core_algos import compute_policy_loss_vanilla
from verl.trainer.ppo.padding_utils import upsample_batch_to_divisible_size
from verl.trainer.ppo.ray_trainer import compute_advantage
from verl.trainer.ppo.v1 import get_trainer_cls
from verl.utils.import_utils import load_class_from_fqn
from verl.utils.tensordict_utils import list_of_dict_to_tensordict
from verl.workers.config import ActorConfig

from turncredit.integrations import Scheme
from turncredit.integrations.verl import register

QUEUE = {}


def get(keys, partition_id, select_fields=None):
    rows = [QUEUE[key] for key in keys]
    names = [name for name in select_fields or rows[0] if name in rows[0]]
    return list_of_dict_to_tensordict([{name: row[name] for name in names} for row in rows])


def put(keys, partition_id, fields, tags=None):
    for name, column in fields.items():
        rows = column.unbind() if isinstance(column, torch.Tensor) else column.tolist()
        for key, row in zip(keys, rows, strict=True):
            QUEUE.setdefault(key, {})[name] = row


def padded(rows):
    return torch.nn.utils.rnn.pad_sequence(list(map(torch.as_tensor, rows)), batch_first=True)


def through_the_trainer(config, rollouts, fields=(), outputs=1, padding=0):
    """Store each rollout as an agent loop would, and run the trainer's step for advantages."""
    QUEUE.clear()
    for session, rollout in enumerate(rollouts):
        output = AgentLoopOutput(
            prompt_ids=rollout["prompt_ids"],
            response_ids=rollout["completion_ids"],
            response_mask=rollout["env_mask"],
            reward_score=rollout["reward"],
            metrics={},
            extra_fields={"turn_scores": []} | {name: rollout[name] for name in fields},
        )
        for number in range(outputs):
            row = output.as_dict() | {"uid": rollout["task"]}
            QUEUE[f"{rollout['task']}_{session}_{number}"] = row
    keys = list(QUEUE)
    batch = transfer_queue.KVBatchMeta(keys, [{} for _ in keys], "train")
    batch = upsample_batch_to_divisible_size(batch, len(keys) + padding, eos_token_id=0)
    # verl reorders a batch to balance its workers.
    order = np.random.default_rng(0).permutation(len(batch)).tolist()
    batch = transfer_queue.KVBatchMeta([batch.keys[n] for n in order], batch.tags, "train")
    trainer = get_trainer_cls(config.trainer.v1.trainer_mode)
    trainer._compute_advantage(SimpleNamespace(config=config), batch, {})
    return padded(QUEUE[key]["advantages"] for key in keys[::outputs])


def through_compute_advantage(config, rollouts, whole_config=True):
    """Call verl's function directly, with each turn's score on the turn's last token."""
    mask = padded(rollout["env_mask"] for rollout in rollouts)
    rewards = torch.zeros(mask.shape)
    ends = mask.diff(append=torch.zeros(len(mask), 1)) < 0
    rewards[ends] = torch.tensor([score for r in rollouts for score in r["turn_scores"]])
    groups = np.array([rollout["task"] for rollout in rollouts], dtype=object)
    tensors = {"token_level_rewards": rewards, "response_mask": mask}
    data = DataProto.from_dict(tensors, {"uid": groups})
    algorithm = config.algorithm if whole_config else None
    return compute_advantage(data, config.algorithm.adv_estimator, config=algorithm).batch[
        "advantages"
    ]


def token_weights(config, advantages, rollouts):
    """How much verl's policy loss falls as each token's log-probability rises."""
    mode = config.actor_rollout_ref.actor.loss_agg_mode
    actor = ActorConfig(strategy="fsdp", rollout_n=1, use_dynamic_bsz=True)
    mask = padded(rollout["env_mask"] for rollout in rollouts).bool()
    logprobs = torch.zeros(mask.shape, requires_grad=True)
    loss, _ = compute_policy_loss_vanilla(
        logprobs.detach(), logprobs, advantages, mask, mode, actor
    )
    return -torch.autograd.grad(loss, logprobs)[0]


def run(rollouts, overrides, direct=False, **how):
    with initialize_config_module("verl.trainer.config", version_base=None):
        config = compose("ppo_trainer", overrides)
    # The actor that runs verl's training loop does this before it trains.
    manager = config.actor_rollout_ref.rollout.agent.get("agent_loop_manager_class")
    if manager:
        load_class_from_fqn(manager)
    try:
        advantages = (through_compute_advantage if direct else through_the_trainer)(
            config, rollouts, **how
        )
    except ValueError as error:
        return {"error": str(error)}
    weights = token_weights(config, advantages, rollouts)
    return {"advantages": advantages.tolist(), "weights": weights.tolist()}


if __name__ == "__main__":
    transfer_queue.kv_batch_get, transfer_queue.kv_batch_put = get, put
    given = json.loads(Path("given.json").read_text())
    # First, so that nothing but the manual's own file has registered a scheme.
    results = {"manual": run(given["rollouts"], **given["cases"].pop("manual"))}
    for name, (source, settings, options) in given["schemes"].items():
        register(name, Scheme(source, **settings), **options)
    results |= {name: run(given["rollouts"], **case) for name, case in given["cases"].items()}
    Path("results.json").write_text(json.dumps(results))
