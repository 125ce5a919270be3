"""The GPU check's test of vLLM: it must sample the trainer's policy, and keep a real update."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from peft import PeftModel

from turncredit.gpu_check import memory
from turncredit.gpu_check.workload import TEMPERATURE, Finding, Workload, episode_of, pass_or_fail
from turncredit.policies.interface import Prompt, Sample, Speaker
from turncredit.policies.vllm_adapters import ServedAdapters
from turncredit.policies.vllm_client import VllmClient
from turncredit.policies.vllm_server import ServerSpec, start_server, stop_servers
from turncredit.settings.vllm import VllmSettings, served_rank
from turncredit.training.adapters import save_adapter
from turncredit.training.limits import LARGEST_GAP, LEAST_KEPT, MOST_KEPT
from turncredit.training.logits import SampledLogits
from turncredit.training.rounding import probe_of
from turncredit.training.states import sampled_states
from turncredit.training.update import update

_PROMPTS = [Prompt(range(n, 200 + 20 * n), 16, noise_seed=n) for n in range(4)]


def against_the_trainer(workload: Workload, python: str) -> Iterator[Finding]:
    """Check that vLLM and the trainer agree on a freshly trained LoRA adapter, and yield results.

    The results are how much of the adapter's effect survives vLLM's rounding, how far vLLM's
    log-probabilities are from the trainer's with and without the adapter, and whether a seeded
    request gives the same tokens in another batch. `python` is the interpreter that has vLLM.
    """
    workload = workload.cut_down()
    batches = workload.random_batch(tokens=640, prefix=320)
    with ExitStack() as end:
        folder = Path(end.enter_context(TemporaryDirectory()))
        end.callback(stop_servers)
        base = workload.random_model()
        base.save_pretrained(folder / "model")
        model = workload.adapted(base)
        update(model, batches, workload.update, TEMPERATURE)
        save_adapter(model, folder)
        probe = probe_of(model, batches)
        model.cpu()  # vLLM wants the GPU to itself
        memory.in_use(workload.device)

        client = _start(workload, python, folder / "model")
        served = ServedAdapters(client, folder / "model", workload.precision, folder / "served")
        names = served.arm(folder), served.base(folder)
        version, kept = client.version(), served.share_kept(*names, *probe)
        speaker = Speaker(folder / "model", None, TEMPERATURE, ())
        requests = [(name, speaker, prompt) for name in names for prompt in _PROMPTS]
        with ThreadPoolExecutor(len(requests)) as pool:
            together = list(pool.map(lambda request: client.sample(*request), requests))
        alone = [client.sample(*request) for request in requests]

    detail = f"{kept:.2f} of an update at the rate {workload.update.learning_rate:g}"
    is_whole = LEAST_KEPT <= kept <= MOST_KEPT
    yield pass_or_fail(is_whole, f"vLLM {version} keeps", f"{detail}; {LEAST_KEPT} is needed")
    model.to(workload.device)
    gaps = {"adapter": _gap(workload, model, together[: len(_PROMPTS)])}
    with model.disable_adapter():
        gaps["base"] = _gap(workload, model, together[len(_PROMPTS) :])
    most = LARGEST_GAP[workload.precision]
    for name, gap in gaps.items():
        detail = f"{gap:.1e} from the trainer's log-probabilities; {most:g} is allowed"
        yield pass_or_fail(gap <= most, f"vLLM's {name}", detail)
    # Rounding makes a few turns diverge. If most do, the arms do not share their random numbers.
    same = sum(a.token_ids == b.token_ids for a, b in zip(together, alone, strict=True))
    detail = f"{same} of {len(alone)} turns, in another batch; half are needed"
    yield pass_or_fail(2 * same >= len(alone), "vLLM repeats", detail)


def _start(workload: Workload, python: str, model: Path) -> VllmClient:
    waits = {"start_seconds": 900, "request_seconds": 300, "retries": 0}
    settings = VllmSettings.model_construct(None, python=python, arguments=[], episodes=8, **waits)
    rank = served_rank(workload.update.lora_rank, workload.precision)
    spec = ServerSpec(model, workload.device, workload.precision, 1024, 0.6, 2, rank)
    print("Starting vLLM, which may take minutes. Its log is in logs/vllm/.", file=sys.stderr)
    return start_server(spec, settings, Path("logs", "vllm"))


@torch.no_grad()
def _gap(workload: Workload, model: PeftModel, samples: Sequence[Sample]) -> float:
    """Return the mean absolute gap between vLLM's and the trainer's token log-probabilities."""
    pairs = zip(_PROMPTS, samples, strict=True)
    episodes = [episode_of([(p.token_ids, s.token_ids, s.logprobs)]) for p, s in pairs]
    batches = workload.batch_of(episodes, [0] * len(episodes))
    logits = SampledLogits(model, TEMPERATURE)
    passes = zip(sampled_states(model, batches), batches, strict=True)
    gaps = [logits.logprobs(states, batch) - batch.sampler_logprobs for states, batch in passes]
    return torch.cat(gaps).abs().mean().item()
