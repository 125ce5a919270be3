"""An engine on vLLM, for one artifact. Servers outlive it, since a job's seeds share them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from turncredit.errors import InputError
from turncredit.formats import read_json, to_json
from turncredit.policies.interface import USER, Engine, Speaker
from turncredit.policies.vllm_adapters import ServedAdapters
from turncredit.policies.vllm_client import Route, VllmClient, VllmEngine
from turncredit.policies.vllm_server import (
    SERVED_NAME,
    ServerSpec,
    connect,
    inherited_variables,
    require_tempered_logprobs,
    start_server,
    stop_servers,
)
from turncredit.settings.sampling import SampleSettings
from turncredit.settings.vllm import VllmSettings, served_rank
from turncredit.stages.context import StageContext
from turncredit.store.atomic import write_atomically
from turncredit.store.changes import changed_values
from turncredit.training.diagnostics import read_probe, write_kept

_NOTES = "server/1"
_started: dict[ServerSpec, VllmClient] = {}


@contextmanager
def open_engine(
    told: SampleSettings, context: StageContext, speakers: Mapping[str, Speaker], slots: int
) -> Iterator[Engine]:
    """Start the servers, or use those that config names, and load the adapters."""
    settings = VllmSettings(**{**context.vllm, "arguments": told.vllm_arguments})
    context.job_end.callback(stop_servers)
    agent = next(speaker for name, speaker in speakers.items() if name != USER)
    served = {name: speaker for name, speaker in speakers.items() if speaker.model == agent.model}
    memory, routes = settings.memory, {}
    if USER in speakers and USER not in served:
        plan = _plan(told, context, speakers[USER].model, settings.user_memory, arms=0)
        routes[USER] = Route(*_reach(settings.user_server, plan, settings), speakers[USER])
        memory -= 0 if settings.user_server else settings.user_memory

    # Room for every arm, so that one server suits all seeds, whichever updates diverged.
    arms = len(told.policies[1:])  # all but the base
    client, base = _reach(
        settings.server, _plan(told, context, agent.model, memory, arms), settings
    )
    _note_server(client, settings, context)
    # In the study, whose files a named server can see too.
    with TemporaryDirectory(prefix="served-", dir=context.scratch) as folder:
        adapters = ServedAdapters(client, agent.model, told.precision, Path(folder))
        trained = {name: speaker.adapter for name, speaker in served.items() if speaker.adapter}
        if arms or settings.server:  # a named server may be serving other jobs' adapters
            base = adapters.base(next(iter(trained.values()), None))
        if settings.server:
            require_tempered_logprobs(client, base, agent)
            _require_precision(adapters.precision(), told.precision, client)
        names = {name: adapters.arm(adapter) for name, adapter in trained.items()}
        for name, adapter in trained.items():
            if told.update is None and (probe := read_probe(adapter)):
                write_kept(adapters.share_kept(names[name], base, **probe), context.scratch / name)
        routes |= {n: Route(client, names.get(n, base), speaker) for n, speaker in served.items()}
        yield VllmEngine(routes)
        adapters.unload()  # only after success, since a server that has failed would not answer


def _note_server(client: VllmClient, settings: VllmSettings, context: StageContext) -> None:
    """Record what samples, and never add to episodes that something else has begun."""
    notes = context.notes["vllm"] = {
        "version": client.version(),
        "arguments": settings.arguments,
        "environment": None if settings.server else inherited_variables(),
    }
    begun_by, has_begun = context.scratch / "vllm.json", any(context.scratch.glob("*/*.parquet"))
    earlier = read_json(begun_by, _NOTES) if has_begun else notes
    if changes := "; ".join(changed_values(earlier, notes)):
        raise InputError(
            f"{context.scratch}: holds the first episodes of this batch, and vLLM has changed "
            f"since ({changes}). Change it back, or delete that folder"
        )
    write_atomically(begun_by, to_json(notes, _NOTES))


def _require_precision(found: str, wanted: str, client: VllmClient) -> None:
    if found != wanted:
        raise InputError(
            f"{client.url}: computes in {found}, but `precision` is {wanted}. Start it with "
            f"--dtype {wanted}"
        )


def _plan(
    told: SampleSettings, context: StageContext, model: Path, memory: float, arms: int
) -> ServerSpec:
    return ServerSpec(
        model=model,
        device=context.device,
        precision=told.precision,
        max_tokens=told.sampling.max_episode_tokens,
        memory=memory,
        adapters=arms + 1 if arms else 0,
        lora_rank=served_rank(told.lora_rank, told.precision),
    )


def _reach(url: str | None, plan: ServerSpec, settings: VllmSettings) -> tuple[VllmClient, str]:
    if url:
        return connect(url, settings, plan.model)
    if plan not in _started:
        _started[plan] = start_server(plan, settings, Path("logs", "vllm"))
    return _started[plan], SERVED_NAME
