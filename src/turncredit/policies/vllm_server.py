"""Start a private vLLM server that ends with its job, or check a server that the user runs."""

import json
import logging
import os
import re
import subprocess
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from turncredit.credentials import shareable
from turncredit.policies.interface import Prompt, Speaker
from turncredit.policies.vllm_client import ServerError, VllmClient
from turncredit.settings.vllm import ON_A_SOCKET, VllmSettings

log = logging.getLogger(__name__)

SERVED_NAME = "base"

_LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)  # the limits that vLLM accepts
_ENVIRONMENT = {
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "VLLM_ALLOW_RUNTIME_LORA_UPDATING": "1",
}
_CPU_DEFAULTS = {
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
}
# The `vllm` command. It looks its version up by that name, which fails in the build vllm-cpu.
_VLLM_COMMAND = """
import importlib.metadata as metadata
if any(metadata.distributions(name="vllm-cpu")):
    known = metadata.version
    metadata.version = lambda name: known("vllm-cpu") + "+cpu" if name == "vllm" else known(name)
from vllm.entrypoints.cli.main import main
main()
"""
# Kills its own process group once its input closes, as that does however the job ends.
_WATCHDOG = ["/bin/sh", "-c", "read _; kill -s KILL 0"]
_SECRET = re.compile("KEY|SECRET|PASSWORD|TOKEN$|URL|ENDPOINT")
_PROBES = 20

_running: dict["ServerSpec", VllmClient] = {}
_cleanup = ExitStack()


@dataclass(frozen=True)
class ServerSpec:
    """What a vLLM server serves, and how many tokens and adapters it must make room for."""

    model: Path
    device: str
    precision: str
    max_tokens: int
    memory: float  # the server's share of the GPU
    adapters: int = 0
    lora_rank: int = 0

    def arguments(self) -> list[str]:
        """Return the arguments of `vllm serve` that start such a server."""
        arguments = [str(self.model), "--served-model-name", SERVED_NAME]
        arguments += ["--dtype", self.precision, "--max-model-len", str(self.max_tokens)]
        arguments += ["--load-format", "safetensors", "--generation-config", "vllm"]
        # By default, log-probabilities ignore the temperature.
        arguments += ["--logprobs-mode", "processed_logprobs", "--enable-prefix-caching"]
        if not any(self.model.glob("tokenizer*")):
            arguments += ["--skip-tokenizer-init"]
        if self.adapters:
            rank = next((rank for rank in _LORA_RANKS if rank >= self.lora_rank), self.lora_rank)
            arguments += ["--enable-lora", "--max-loras", str(self.adapters)]
            arguments += ["--max-lora-rank", str(rank)]
        if self.device == "cpu":
            # The CPU backend dies when it splits the prompt of a request that has a seed.
            arguments += ["--no-enable-chunked-prefill", "--enforce-eager", "--block-size", "32"]
            return [*arguments, "--max-num-batched-tokens", str(self.max_tokens)]
        return [*arguments, "--gpu-memory-utilization", f"{self.memory:g}"]


def start_server(spec: ServerSpec, settings: VllmSettings, logs: Path) -> VllmClient:
    """Start a vLLM server, unless this process already runs such a one, and return its client.

    The server listens on a Unix socket that only this user can open, and writes its log into the
    folder `logs`. It runs until `stop_servers` is called or this process ends, even by SIGKILL.
    """
    if spec in _running:
        return _running[spec]
    # A port would be open to the machine's other users, and vLLM's key guards only some routes.
    address = Path(_cleanup.enter_context(TemporaryDirectory(prefix="vllm-")), "socket")
    python = settings.interpreter()
    command = [python, "-c", _VLLM_COMMAND, "serve", *spec.arguments()]
    command += ["--max-num-seqs", str(settings.episodes)]
    command += [*settings.arguments, "--uds", str(address)]
    path = os.pathsep.join([str(Path(python).absolute().parent), os.environ.get("PATH", "")])
    environment = (_CPU_DEFAULTS if spec.device == "cpu" else {}) | dict(os.environ) | _ENVIRONMENT
    logs.mkdir(parents=True, exist_ok=True)
    log_file = logs / f"{time.strftime('%Y%m%dT%H%M%S')}-{address.parent.name}.log"
    watchdog = subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, process_group=0)
    with log_file.open("w") as output:
        print(json.dumps(command), file=output, flush=True)
        process = subprocess.Popen(
            command,
            env=environment | {"VLLM_API_KEY": "", "PATH": path},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            process_group=watchdog.pid,  # which vLLM's engine and workers inherit
        )
    _cleanup.callback(_stop, process, watchdog)
    log.info("starting vLLM as process group %d; its log is %s", watchdog.pid, log_file)

    def exit_reason() -> str | None:
        status = process.poll()
        return None if status is None else f"it ended with status {status}; see {log_file}"

    client = VllmClient(f"{ON_A_SOCKET}{address}", settings, None, exit_reason)
    deadline = time.monotonic() + settings.start_seconds
    while not client.is_up():
        if exit_reason() or time.monotonic() > deadline:
            cause = exit_reason() or f"`vllm.start_seconds` have passed; see {log_file}"
            raise ServerError(f"{spec.model}: vLLM did not start ({cause})")
        time.sleep(0.5)
    _running[spec] = client
    return client


def stop_servers() -> None:
    """Stop every vLLM server that this process started, and wait until each has ended."""
    _running.clear()
    _cleanup.close()


def _stop(server: subprocess.Popen[bytes], watchdog: subprocess.Popen[bytes]) -> None:
    server.terminate()
    with suppress(subprocess.TimeoutExpired):
        server.wait(30)
    watchdog.communicate()  # closes its input, so that it kills whatever is left
    server.wait()


def inherited_variables() -> dict[str, str]:
    """Return the user's `VLLM_` environment variables, except any that may hold a secret."""
    names = (name for name in sorted(os.environ) if name.startswith("VLLM_"))
    return shareable({name: os.environ[name] for name in names if not _SECRET.search(name)})


def connect(url: str, settings: VllmSettings, model: Path) -> tuple[VllmClient, str]:
    """Connect to a vLLM server that the user runs at `url`, and check that it serves `model`.

    `model` is the folder of the weights. Returns a client, and the name by which to request that
    model. Raises `ServerError` if the server has only other models.
    """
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
    """Raise `ServerError` if a vLLM server's log-probabilities ignore the sampling temperature.

    Training needs those of the distribution that was really sampled. The test is to sample one
    token at two temperatures, and compare.
    """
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
