"""A server that the user started. It is checked, since a wrong one would give wrong numbers."""

import os
from dataclasses import replace
from pathlib import Path

from turncredit.policies.interface import Prompt, Speaker
from turncredit.policies.vllm.client import ServerError, VllmClient
from turncredit.settings.vllm import VllmSettings

_PROBES = 20


def connect(url: str, settings: VllmSettings, model: Path) -> tuple[VllmClient, str]:
    """The client, and the server's name for the model in this folder."""
    client = VllmClient(url, settings, os.environ.get("VLLM_API_KEY"))
    served = [entry for entry in client.models() if not entry.get("parent")]
    for entry in served:
        root = Path(entry.get("root") or "")
        # The hub's cache gives a revision the same last three folders on every machine.
        if root.resolve() == model.resolve() or root.parts[-3:] == model.resolve().parts[-3:]:
            return client, entry["id"]
    found = ", ".join(str(entry.get("root")) for entry in served)
    raise ServerError(f"{url}: serves {found}. Start it with `vllm serve {model.resolve()}`")


def require_tempered_logprobs(client: VllmClient, model: str, speaker: Speaker) -> None:
    """At two temperatures, one seed draws one token. Its log-probability must differ."""
    for seed in range(_PROBES):
        first, second = (
            client.sample(model, replace(speaker, temperature=value), Prompt([0], 1, seed))
            for value in (1.0, 1.2)
        )
        if first.token_ids == second.token_ids:
            break
    if first.token_ids == second.token_ids and abs(first.logprobs[0] - second.logprobs[0]) < 1e-6:
        raise ServerError(
            f"{client.url}: its log-probabilities ignore the temperature. Start it with "
            "--logprobs-mode processed_logprobs"
        )
