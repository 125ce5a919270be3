"""Sampling from a vLLM server, in token ids. A request that fails never becomes a score."""

import math
import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import httpx2
from requests.utils import get_netrc_auth

from turncredit.errors import InputError
from turncredit.policies.interface import OVERFLOW, Prompt, Sample, Speaker
from turncredit.settings.vllm import ON_A_SOCKET, VllmSettings

_CONNECT_SECONDS = 10
_WORTH_RETRYING = (408, 429, 500, 502, 503, 504)
_NO_CHANCE = -9999.0  # what vLLM writes for minus infinity
_NOT_JSON = "Out of range float values"  # what it answers when it cannot write a NaN
_NOT_FINITE = f"vLLM's logits are not finite. Most likely {OVERFLOW}"
# Spelt out, since a server fills in whatever is missing from the model's generation_config.json.
_WHOLE_DISTRIBUTION = {"top_p": 1.0, "top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0}
# No episode waits for a connection, and none reuses one that the server is about to close.
_CONNECTIONS = httpx2.Limits(max_connections=None, max_keepalive_connections=0)


class ServerError(InputError):
    """A vLLM server cannot be reached, or refuses a request."""


class VllmClient:
    """A thread-safe client of one vLLM server, at an HTTP address or at `unix:SOCKET`.

    For a server that we started, `exit_reason` says how its process ended, or returns None while
    it runs. A request is not retried once the process has ended.
    """

    def __init__(
        self,
        url: str,
        settings: VllmSettings,
        api_key: str | None,
        exit_reason: Callable[[], str | None] = lambda: None,
    ) -> None:
        self.url = url.rstrip("/").removesuffix("/v1")
        self._settings, self._exit_reason = settings, exit_reason
        socket = self.url.removeprefix(ON_A_SOCKET) if url.startswith(ON_A_SOCKET) else None
        root = httpx2.URL("http://localhost" if socket else self.url)
        self._http = httpx2.Client(
            base_url=root,
            transport=httpx2.HTTPTransport(uds=socket, limits=_CONNECTIONS) if socket else None,
            limits=_CONNECTIONS,
            timeout=httpx2.Timeout(settings.request_seconds, connect=_CONNECT_SECONDS),
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            auth=None if api_key else get_netrc_auth(self.url),
            follow_redirects=True,
            # A cluster's proxy cannot reach this machine's loopback.
            trust_env=root.host not in ("127.0.0.1", "localhost", "::1"),
        )

    def models(self) -> list[dict[str, Any]]:
        """Return the server's list of its models, which includes loaded adapters."""
        return list(self._request("/v1/models").json()["data"])

    def version(self) -> str:
        """Return the version of vLLM that the server runs."""
        return str(self._request("/version").json()["version"])

    def sample(self, model: str, speaker: Speaker, prompt: Prompt) -> Sample:
        """Sample one turn from the model or adapter that the server knows as `model`."""
        request = {
            "model": model,
            "prompt": list(prompt.token_ids),
            "max_tokens": prompt.max_tokens,
            "seed": prompt.noise_seed,
            "temperature": speaker.temperature,
            "stop_token_ids": list(speaker.stop_ids),
            "ignore_eos": True,
            "logprobs": 0,
            "return_token_ids": True,
            "return_tokens_as_token_ids": True,
            **_WHOLE_DISTRIBUTION,
        }
        reply = self._request("/v1/completions", request).json()
        with suppress(LookupError, TypeError, ValueError):
            (choice,) = reply["choices"]
            token_ids, logprobs = choice["token_ids"], choice["logprobs"]["token_logprobs"]
            has_finished = choice["finish_reason"] in ("stop", "length")
            if has_finished and token_ids and len(logprobs) == len(token_ids):
                if not all(p is not None and _NO_CHANCE < p < math.inf for p in logprobs):
                    raise ServerError(f"{self.url}: {_NOT_FINITE}")
                return Sample(tuple(token_ids), tuple(logprobs))
        raise ServerError(f"{self.url}: gave no finished sample: {str(reply)[:300]}")

    def prompt_logprobs(self, model: str, token_ids: Sequence[int]) -> list[float]:
        """Return the log-probability of each given token but the first, at a temperature of 1."""
        request = {"model": model, "prompt": list(token_ids), "max_tokens": 1, "prompt_logprobs": 0}
        reply = self._request("/v1/completions", request).json()
        with suppress(LookupError, TypeError, ValueError):
            given = zip(reply["choices"][0]["prompt_logprobs"], token_ids, strict=True)
            return [float(found[str(token)]["logprob"]) for found, token in list(given)[1:]]
        raise ServerError(f"{self.url}: gave no prompt_logprobs: {str(reply)[:300]}")

    def load_adapter(self, folder: Path) -> str:
        """Load a LoRA adapter into the server, and return the new, random name that it has there.

        With a new name, a cached prefix is never another adapter's, and no job unloads an adapter
        that another job uses.
        """
        name = uuid.uuid4().hex
        try:
            request = {"lora_name": name, "lora_path": str(folder.resolve())}
            self._request("/v1/load_lora_adapter", request)
        except ServerError:
            if name not in (model["id"] for model in self.models()):  # else a retry found it loaded
                raise
        return name

    def unload_adapter(self, name: str) -> None:
        """Remove an adapter from the server. Do nothing if the server no longer answers."""
        with suppress(ServerError):
            self._request("/v1/unload_lora_adapter", {"lora_name": name})

    def is_up(self) -> bool:
        """Return whether the server answers its health check."""
        with suppress(httpx2.RequestError):
            return self._http.get("/health", timeout=_CONNECT_SECONDS).is_success
        return False

    def _request(self, path: str, body: Mapping[str, Any] | None = None) -> httpx2.Response:
        for attempt in range(self._settings.retries + 1):
            time.sleep(2**attempt - 1)
            try:
                response = self._http.request("GET" if body is None else "POST", path, json=body)
            except httpx2.TimeoutException:
                cause = f"no answer in {self._settings.request_seconds} s"
            except httpx2.RequestError:
                cause = "the connection failed"
            else:
                if response.is_success:
                    return response
                if _NOT_JSON in response.text:
                    raise ServerError(f"{self.url}: {_NOT_FINITE}")
                cause = f"status {response.status_code}, {response.text[:300]}"
                if response.status_code not in _WORTH_RETRYING:
                    raise ServerError(f"{self.url}{path}: vLLM refused the request: {cause}")
            if self._exit_reason():
                break
        raise ServerError(
            f"{self.url}: the vLLM server is not answering ({self._exit_reason() or cause}). "
            "Finished episodes are kept, and the same command resumes."
        )


class VllmEngine:
    """Samples each turn from vLLM in a request of its own, so that a slow turn holds up no others.

    `samplers` maps the name of each model, as prompts give it, to a function that samples one turn,
    such as a partial of `VllmClient.sample`.
    """

    def __init__(self, samplers: Mapping[str, Callable[[Prompt], Sample]]) -> None:
        self._samplers = samplers
        self._answers: SimpleQueue[tuple[int, Sample | Exception]] = SimpleQueue()

    def submit(self, slot: int, prompt: Prompt) -> None:
        """Send the request for a turn to the server, on a new thread."""
        # A daemon, so that a failed job need not wait for the other requests to time out.
        threading.Thread(target=self._ask, args=(slot, prompt), daemon=True).start()

    def collect(self) -> dict[int, Sample]:
        """Wait for the next turn to end, and return {its episode's slot: its sample}.

        Raises the request's error if it failed.
        """
        slot, answer = self._answers.get()
        if isinstance(answer, Exception):
            raise answer
        return {slot: answer}

    def clear_cache(self) -> None:
        """Do nothing, since a vLLM server manages its own KV cache."""

    def _ask(self, slot: int, prompt: Prompt) -> None:
        try:
            self._answers.put((slot, self._samplers[prompt.speaker](prompt)))
        except Exception as error:
            self._answers.put((slot, error))
