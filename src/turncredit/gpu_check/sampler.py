"""The check of vLLM: it must sample the trainer's policy, and keep an update of the real size."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import torch
from peft import PeftModel

from turncredit.gpu_check import memory
from turncredit.gpu_check.subject import TEMPERATURE, Finding, Subject, episode_of, judged
from turncredit.policies import vllm_server
from turncredit.policies.interface import Prompt, Sample, Speaker
from turncredit.policies.vllm_adapters import ServedAdapters
from turncredit.policies.vllm_client import VllmClient
from turncredit.settings.vllm import VllmSettings, served_rank
from turncredit.training.adapters import save_adapter
from turncredit.training.limits import LARGEST_GAP, LEAST_KEPT, MOST_KEPT
from turncredit.training.logits import SampledLogits
from turncredit.training.rounding import probe_of
from turncredit.training.states import sampled_states
from turncredit.training.update import update

_PROMPTS = [Prompt(range(n, 200 + 20 * n), 16, noise_seed=n) for n in range(4)]


def against_the_trainer(subject: Subject, python: str) -> Iterator[Finding]:
    """Serve one update at the scale's learning rate, as an evaluation does."""
    subject = subject.cut_down()
    batches = subject.random_batch(tokens=640, prefix=320)
    with ExitStack() as end:
        folder = Path(end.enter_context(TemporaryDirectory()))
        end.callback(vllm_server.stop_servers)
        (base := subject.random_model()).save_pretrained(folder / "model")
        model, settings = subject.adapted(base), cast(Any, subject.update)
        update(model, batches, settings, TEMPERATURE)
        save_adapter(model, folder)
        probe = probe_of(model, batches)
        model.cpu()  # vLLM wants the GPU to itself
        memory.in_use(subject.device)

        client = _start(subject, python, folder / "model")
        served = ServedAdapters(client, folder / "model", subject.precision, folder / "served")
        names = served.arm(folder), served.base(folder)
        version, kept = client.version(), served.share_kept(*names, *probe)
        speaker = Speaker(folder / "model", None, TEMPERATURE, ())
        requests = [(name, speaker, prompt) for name in names for prompt in _PROMPTS]
        with ThreadPoolExecutor(len(requests)) as pool:
            together = list(pool.map(lambda request: client.sample(*request), requests))
        alone = [client.sample(*request) for request in requests]

    detail = f"{kept:.2f} of an update at the rate {settings.learning_rate:g}"
    is_whole = LEAST_KEPT <= kept <= MOST_KEPT
    yield judged(is_whole, f"vLLM {version} keeps", f"{detail}; {LEAST_KEPT} is needed")
    model.to(subject.device)
    gaps = {"adapter": _gap(subject, model, together[: len(_PROMPTS)])}
    with model.disable_adapter():
        gaps["base"] = _gap(subject, model, together[len(_PROMPTS) :])
    most = LARGEST_GAP[subject.precision]
    for name, gap in gaps.items():
        detail = f"{gap:.1e} from the trainer's log-probabilities; {most:g} is allowed"
        yield judged(gap <= most, f"vLLM's {name}", detail)
    # Rounding parts a few turns. If most part, the arms do not share their random numbers.
    same = sum(a.token_ids == b.token_ids for a, b in zip(together, alone, strict=True))
    detail = f"{same} of {len(alone)} turns, in another batch; half are needed"
    yield judged(2 * same >= len(alone), "vLLM repeats", detail)


def _start(subject: Subject, python: str, model: Path) -> VllmClient:
    waits = {"start_seconds": 900, "request_seconds": 300, "retries": 0}
    settings = VllmSettings.model_construct(None, python=python, arguments=[], episodes=8, **waits)
    rank = served_rank(subject.update.lora_rank, subject.precision)
    plan = vllm_server.ServerSpec(model, subject.device, subject.precision, 1024, 0.6, 2, rank)
    print("Starting vLLM, which may take minutes. Its log is in logs/vllm/.", file=sys.stderr)
    return vllm_server.start_server(plan, settings, Path("logs", "vllm"))


@torch.no_grad()
def _gap(subject: Subject, model: PeftModel, samples: Sequence[Sample]) -> float:
    pairs = zip(_PROMPTS, samples, strict=True)
    episodes = [episode_of([(p.token_ids, s.token_ids, s.logprobs)]) for p, s in pairs]
    batches, logits = (
        subject.batch_of(episodes, [0] * len(episodes)),
        SampledLogits(model, TEMPERATURE),
    )
    states = zip(sampled_states(model, batches), batches, strict=True)
    gaps = [logits.logprobs(own, batch) - batch.sampler_logprobs for own, batch in states]
    return torch.cat(gaps).abs().mean().item()
