"""Open a vLLM engine for one batch of episodes. Its servers stay up for the job's later seeds."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from turncredit.errors import InputError
from turncredit.formats import read_json, to_json
from turncredit.policies import vllm_server
from turncredit.policies.interface import USER, Engine, Speaker
from turncredit.policies.vllm_adapters import ServedAdapters
from turncredit.policies.vllm_client import VllmClient, VllmEngine
from turncredit.settings.sampling import SampleSettings
from turncredit.settings.vllm import VllmSettings, served_rank
from turncredit.stages.context import StageContext
from turncredit.store.atomic import write_atomically
from turncredit.store.changes import changed_values
from turncredit.training.diagnostics import read_probe, write_kept

_NOTES = "server/1"


@contextmanager
def open_engine(
    settings: SampleSettings, context: StageContext, speakers: Mapping[str, Speaker], slots: int
) -> Iterator[Engine]:
    """Start vLLM servers or connect to the user's, and yield a sampler of the given policies.

    `speakers` are the policies, with their LoRA adapters, and any simulated user, by name. For an
    adapter that was trained in 16 bits, the share of its effect that survives the server's rounding
    is measured, and written to `NAME/kept.json` in `context.scratch`.
    """
    vllm = VllmSettings(**{**context.vllm, "arguments": settings.vllm_arguments})
    context.job_end.callback(vllm_server.stop_servers)
    agent = next(speaker for name, speaker in speakers.items() if name != USER)
    served = {name: speaker for name, speaker in speakers.items() if speaker.model == agent.model}
    rank = served_rank(settings.lora_rank, settings.precision)
    tokens, samplers = settings.sampling.max_episode_tokens, {}
    spec = vllm_server.ServerSpec(
        agent.model, context.device, settings.precision, tokens, vllm.memory, lora_rank=rank
    )
    if USER in speakers and USER not in served:
        user_spec = replace(spec, model=speakers[USER].model, memory=vllm.user_memory)
        client, user = _reach(vllm.user_server, user_spec, vllm)
        samplers[USER] = partial(client.sample, user, speakers[USER])
        if not vllm.user_server:
            spec = replace(spec, memory=vllm.memory - vllm.user_memory)
    # Room for every arm and the base, so that one server suits all seeds, whichever diverged.
    if len(settings.policies) > 1:
        spec = replace(spec, adapters=len(settings.policies))
    client, base = _reach(vllm.server, spec, vllm)
    _note_server(client, vllm, context)

    # In the study, whose files a named server can see too.
    with TemporaryDirectory(prefix="served-", dir=context.scratch) as folder:
        adapters = ServedAdapters(client, agent.model, settings.precision, Path(folder))
        trained = {name: speaker.adapter for name, speaker in served.items() if speaker.adapter}
        if spec.adapters or vllm.server:  # a named server may be serving other jobs' adapters
            base = adapters.base(next(iter(trained.values()), None))
        if vllm.server:
            vllm_server.require_tempered_logprobs(client, base, agent)
            adapters.require_precision()
        names = {name: adapters.arm(adapter) for name, adapter in trained.items()}
        for name, adapter in trained.items():
            if settings.update is None and (probe := read_probe(adapter)):
                write_kept(adapters.share_kept(names[name], base, **probe), context.scratch / name)
        for name, speaker in served.items():
            samplers[name] = partial(client.sample, names.get(name, base), speaker)
        yield VllmEngine(samplers)
        adapters.unload()  # only after success, since a server that has failed would not answer


def _reach(
    url: str | None, spec: vllm_server.ServerSpec, vllm: VllmSettings
) -> tuple[VllmClient, str]:
    """Connect to the vLLM server at `url`, or start one by `spec` if there is no `url`.

    Returns a client, and the name by which to request the model from that server.
    """
    if url:
        return vllm_server.connect(url, vllm, spec.model)
    return vllm_server.start_server(spec, vllm, Path("logs", "vllm")), vllm_server.SERVED_NAME


def _note_server(client: VllmClient, vllm: VllmSettings, context: StageContext) -> None:
    """Record vLLM's version and options, and refuse to resume a batch begun under other ones."""
    notes = context.notes["vllm"] = {
        "version": client.version(),
        "arguments": vllm.arguments,
        "environment": None if vllm.server else vllm_server.inherited_variables(),
    }
    begun_by, has_begun = context.scratch / "vllm.json", any(context.scratch.glob("*/*.parquet"))
    earlier = read_json(begun_by, _NOTES) if has_begun else notes
    if changes := "; ".join(changed_values(earlier, notes)):
        raise InputError(
            f"{context.scratch}: holds the first episodes of this batch, and vLLM has changed "
            f"since ({changes}). Change it back, or delete that folder"
        )
    write_atomically(begun_by, to_json(notes, _NOTES))
