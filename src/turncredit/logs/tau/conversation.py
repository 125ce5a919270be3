"""A logged conversation, in the terms that the logs of τ-bench and τ²-bench share."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, AliasPath, BeforeValidator, Field

from turncredit.logs.interface import Logged

# With any other role allowed, a misspelt message would be lost and its episode measured wrongly.
Role = Literal["system", "developer", "user", "assistant", "tool"]


def _decoded(arguments: Any) -> Any:
    return json.loads(arguments or "{}") if isinstance(arguments, str) else arguments


_NAME_KEYS = AliasChoices("name", AliasPath("function", "name"))
_ARGUMENT_KEYS = AliasChoices("arguments", "kwargs", AliasPath("function", "arguments"))
_Arguments = Annotated[dict[str, Any], BeforeValidator(_decoded)]


class LoggedCall(Logged):
    """A tool call, as τ²-bench, τ-bench or OpenAI's interface logs it."""

    name: str = Field(validation_alias=_NAME_KEYS)
    arguments: _Arguments = Field(default_factory=dict, validation_alias=_ARGUMENT_KEYS)
    id: str = ""


Exchange = tuple[LoggedCall, str | None]  # an executed call, and its result if that is logged


@dataclass
class LoggedTurn:
    """One message of the agent's, with its calls and the calls that the user made in reply."""

    speech: str = ""
    exchanges: list[Exchange] = field(default_factory=list)
    user_exchanges: list[Exchange] = field(default_factory=list)


def tools_called(turns: Sequence[LoggedTurn]) -> set[str]:
    """Name the tools that the agent or the user called in some turns."""
    return {call.name for turn in turns for call, _ in (*turn.exchanges, *turn.user_exchanges)}
