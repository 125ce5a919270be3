"""A vLLM server: the job's own, private and ending with it; or the user's, which is checked."""

import ctypes
import json
import logging
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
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
_PR_SET_PDEATHSIG = 1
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
_SECRET = re.compile("KEY|SECRET|PASSWORD|TOKEN$|URL|ENDPOINT")
_running: list[tuple[subprocess.Popen[bytes], TemporaryDirectory[str]]] = []
_PROBES = 20


@dataclass(frozen=True)
class ServerSpec:
    model: Path
    device: str
    precision: str
    max_tokens: int
    memory: float
    adapters: int = 0
    lora_rank: int = 0

    def arguments(self) -> list[str]:
        """Those of `vllm serve`."""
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
            whole = [
                "--no-enable-chunked-prefill",
                "--max-num-batched-tokens",
                str(self.max_tokens),
            ]
            return [*arguments, *whole, "--enforce-eager", "--block-size", "32"]
        return [*arguments, "--gpu-memory-utilization", f"{self.memory:g}"]


def start_server(plan: ServerSpec, settings: VllmSettings, logs: Path) -> VllmClient:
    """On a socket that only this user can open. It returns once the server answers."""
    # A port would be open to the machine's other users, and vLLM's key guards only some routes.
    python, private = settings.interpreter(), TemporaryDirectory(prefix="vllm-")
    address = Path(private.name, "socket")
    command = [python, "-c", _VLLM_COMMAND, "serve", *plan.arguments()]
    command += ["--max-num-seqs", str(settings.episodes)]
    command += [*settings.arguments, "--uds", str(address)]
    path = os.pathsep.join([str(Path(python).absolute().parent), os.environ.get("PATH", "")])
    environment = (_CPU_DEFAULTS if plan.device == "cpu" else {}) | dict(os.environ) | _ENVIRONMENT
    logs.mkdir(parents=True, exist_ok=True)
    log_file = logs / f"{time.strftime('%Y%m%dT%H%M%S')}-{address.parent.name}.log"
    with log_file.open("w") as output:
        print(json.dumps(command), file=output, flush=True)
        process = subprocess.Popen(
            command,
            env=environment | {"VLLM_API_KEY": "", "PATH": path},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            process_group=0,  # with its workers, so that all can be ended together
            preexec_fn=_end_with_parent if sys.platform == "linux" else None,
        )
    _running.append((process, private))
    log.info("starting vLLM as process %d; its log is %s", process.pid, log_file)

    def death() -> str | None:
        status = process.poll()
        return None if status is None else f"it ended with status {status}; see {log_file}"

    client = VllmClient(f"{ON_A_SOCKET}{address}", settings, None, death)
    deadline = time.monotonic() + settings.start_seconds
    while not client.is_up():
        if (cause := death()) or time.monotonic() > deadline:
            cause = cause or f"`vllm.start_seconds` have passed; see {log_file}"
            raise ServerError(f"{plan.model}: vLLM did not start ({cause})")
        time.sleep(0.5)
    return client


def inherited_variables() -> dict[str, str]:
    """Those by which the user steers vLLM, such as VLLM_BATCH_INVARIANT, without any secret."""
    own = (name for name in sorted(os.environ) if name.startswith("VLLM_"))
    values = {name: os.environ[name] for name in own if not _SECRET.search(name)}
    return shareable(values)


def stop_servers() -> None:
    """All that this process started."""
    while _running:
        process, private = _running.pop()
        _stop(process)
        private.cleanup()


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Return only once the GPU's memory is free for the next job."""
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(30)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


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
