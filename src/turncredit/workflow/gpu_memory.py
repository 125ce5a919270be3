"""How large a GPU a job needs."""

from collections.abc import Mapping

from turncredit.settings.experiment import Experiment
from turncredit.settings.vllm import served_rank
from turncredit.training.footprint import Shape, on_a_gpu, sampling_bytes, update_bytes
from turncredit.workflow.estimate import typical_tokens
from turncredit.workflow.job import Job

Shapes = Mapping[str, Shape | None]  # by the name under `models`


def card_bytes(job: Job, experiment: Experiment, shapes: Shapes) -> float | None:
    """Return the memory of the smallest GPU that can run a job. None if that is not known."""
    if not job.needs_gpu:
        return 0
    if not (agent := shapes.get(experiment.model or "")):
        return None
    update, precision = experiment.update, experiment.precision
    longest, typical = experiment.sampling.max_episode_tokens, typical_tokens(experiment)
    if job.rule in ("train", "training_run"):
        tokens = max(min(update.max_tokens, longest), update.micro_batch_tokens)
        settings = precision, update.lora_rank, update.gradient_checkpointing
        # In a whole run, the trainer has only what the job's own vLLM servers leave of the card.
        is_shared = job.uses_vllm and None in experiment.vllm_servers
        share = 1 - experiment.vllm.memory if is_shared else 1
        return on_a_gpu(update_bytes(agent, *settings, tokens, typical.prefix)) / share
    if "engine" not in job.first.settings:
        return None  # a user's judge
    apart = experiment.user_model not in (None, experiment.model)
    user = shapes.get(experiment.user_model or "") if apart else None
    if apart and not (user or (job.uses_vllm and experiment.vllm.user_server)):
        return None
    if not job.uses_vllm:
        tokens = experiment.sampling.batch_episodes * min(longest, typical.prefix + typical.rest)
        return on_a_gpu(sum(sampling_bytes(s, precision, tokens, 0) for s in (agent, user) if s))
    vllm = experiment.vllm
    if any(word.startswith(("-q", "--quantization", "--cpu-offload")) for word in vllm.arguments):
        return None
    # vLLM refuses to start unless its share holds the weights and one whole episode.
    shares = [(user, vllm.user_memory, 0)] if user and not vllm.user_server else []
    if not vllm.server:
        rest = vllm.memory - sum(share for _, share, _ in shares)
        shares.append(
            (
                agent,
                rest,
                len(job.first.settings["policies"]) * served_rank(update.lora_rank, precision),
            )
        )
    needs = (on_a_gpu(sampling_bytes(s, precision, longest, r)) / share for s, share, r in shares)
    return max(needs, default=0)
