"""The settings that say how a vLLM server is started or reached."""

import sys
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from turncredit.section import Count, Index, Positive, Section

ON_A_SOCKET = "unix:"
# What policies/vllm_adapters.py adds to an adapter. In bfloat16, a dither of one rounding step
# would move the policy further than an update does.
DITHERED_PRECISION, DITHER_RANKS = "float16", 16
_MADE_BY_MAKE = Path(".venv-vllm", "bin", "python")


def served_rank(lora_rank: int, precision: str) -> int:
    """Return the LoRA rank that a vLLM server must allow for an adapter of rank `lora_rank`.

    In float16 we add further ranks of noise (a dither), so that rounding does not erase the update.
    """
    return lora_rank + (DITHER_RANKS if precision == DITHERED_PRECISION else 0)


def _check_url(url: str) -> str:
    if not url.startswith(("http://", "https://", f"{ON_A_SOCKET}/")):
        raise ValueError("expected a URL such as unix:/path/to/socket or http://127.0.0.1:8000")
    return url


Url = Annotated[str, AfterValidator(_check_url)]
MemoryShare = Annotated[Positive, Field(lt=1)]


class VllmSettings(Section):
    """The settings for starting a vLLM server to sample episodes, or connecting to a running one.

    Cached episodes stay valid when these change, unless the change is to `arguments`, or to whether
    a running server is used.
    """

    python: str | None
    """The Python interpreter that has vLLM. With null, the one that `make vllm` installed, or else
    the workflow's own."""
    arguments: list[str]
    """Further arguments for `vllm serve`. If they change, the episodes are sampled again. If you
    run your own server, list its arguments here. They are stored with the results, so leave out any
    API key."""
    episodes: Count
    """How many episodes are sampled side by side. If the KV cache cannot hold them all, their
    turns are prefilled again and again."""
    memory: MemoryShare
    """The share of the GPU's memory that all of a job's servers may take."""
    user_memory: MemoryShare
    """The part of `memory` that goes to the simulated user, if that is another model."""
    server: Url | None
    """A running server of your own, as `unix:SOCKET` or a URL. Its API key, if any, is read from
    `VLLM_API_KEY`. With null, each job starts a server."""
    user_server: Url | None
    """A running server for the simulated user's model, in the same form as `server`."""
    start_seconds: Count
    """How long to wait for a server to start."""
    request_seconds: Count
    """How long to wait for the answer to one request."""
    retries: Index
    """How many times a failed request is sent again."""

    def interpreter(self) -> str:
        """Return the path of the Python interpreter with which a job starts vLLM."""
        return self.python or str(_MADE_BY_MAKE if _MADE_BY_MAKE.exists() else sys.executable)
