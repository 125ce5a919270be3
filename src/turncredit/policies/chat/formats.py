"""How each family of models is told about tools, and how it writes its calls."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from turncredit.benchmarks.interface import Action, Briefing, Tool, UserMessage
from turncredit.benchmarks.python_calls import parse_python_calls, plain_arguments

# A message's words and calls. A malformed call raises ValueError.
Parser = Callable[[str, Sequence[Tool]], tuple[str, list[Action]]]

_TAGGED = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)
_STARTS_CALL_LIST = re.compile(r"\[\s*[\w.]+\(")
_TAGGED_PROMPT = """You have these tools, one a line:
{functions}

To use one, write <tool_call>{{"name": "the tool", "arguments": {{"a parameter": "its value"}}}}\
</tool_call>. Otherwise, answer in plain words."""
_CALL_LIST_PROMPT = """You have these tools, one a line:
{functions}

To use some, reply with nothing but a list such as [tool(parameter="value"), other_tool()]. \
Otherwise, answer in plain words."""


@dataclass(frozen=True)
class CallFormat:
    """How one family of models is shown its tools and their results, and writes its calls."""

    parse: Parser
    example: str  # a call of `probe` with the text "probed"
    result_role: str
    prompt: str | None = None  # describes the tools, if the chat template does not
    as_bfcl_prompts: bool = False  # use BFCL's prompts, and on a Llama 3 BFCL's layout of turns

    def system_text(self, briefing: Briefing) -> str:
        """Return the system prompt, with the tools described if the chat template omits them."""
        if self.prompt is None or not briefing.tools:
            return briefing.system
        official = briefing.call_list_prompt if self.as_bfcl_prompts else None
        described = official or self.prompt.format(functions=describe_tools(briefing.tools))
        return f"{briefing.system}\n\n{described}".lstrip()

    def user_text(self, message: UserMessage) -> str:
        """Return a user's message, preceded by a description of any tools that come with it."""
        official = message.call_list_prompt if self.as_bfcl_prompts else None
        return official or f"{describe_tools(message.new_tools)}\n{message.text}".lstrip()


def describe_tools(tools: Sequence[Tool]) -> str:
    """Return the JSON schemas of tools as text, with one tool on each line."""
    return "\n".join(json.dumps(tool, ensure_ascii=False) for tool in tools)


def format_for(template: str) -> str | None:
    """Name the format of tool calls that a Jinja chat template uses, or return None if unknown."""
    if "<tool_call>" in template:
        return "qwen3" if "<args-json-object>" in template else None
    if "[func_name1(" in template:
        return "python_calls"
    if "ipython" in template and '"parameters": dictionary' in template:
        return "llama3"
    return None if re.search(r"\btools\b|tool_calls", template) else "prompted"


def _parse_tagged(text: str, tools: Sequence[Tool]) -> tuple[str, list[Action]]:
    actions: list[Action] = []
    for body in _TAGGED.findall(text):
        calls = _load(body)
        actions += map(_action, calls if isinstance(calls, list) else [calls])
    return _TAGGED.sub("", text), actions


def _parse_bare_json(text: str, tools: Sequence[Tool]) -> tuple[str, list[Action]]:
    rest = text.removeprefix("<|python_tag|>").strip()
    if rest == text and not text.startswith("{"):
        return text, []
    actions: list[Action] = []
    while rest or not actions:  # Llama joins several calls with semicolons
        call, end = _decode(rest)
        actions.append(_action(call))
        rest = rest[end:].lstrip("; \t\n")
    return "", actions


def _parse_call_list(text: str, tools: Sequence[Tool]) -> tuple[str, list[Action]]:
    bare = text.strip("`\n ").removeprefix("python\n")
    parameters = {t["name"]: list(t["parameters"].get("properties", {})) for t in tools}
    if _STARTS_CALL_LIST.match(bare) or ("(" in bare and bare.partition("(")[0] in parameters):
        return "", parse_python_calls(f"[{bare.removeprefix('[').removesuffix(']')}]", parameters)
    return text, []


def _load(text: str) -> Any:
    value, end = _decode(text.strip())
    if end < len(text.strip()):
        raise ValueError("there is text after the call's JSON")
    return value


def _decode(text: str) -> tuple[Any, int]:
    try:
        return json.JSONDecoder().raw_decode(text)
    except RecursionError:
        raise ValueError("the call's JSON is nested too deeply") from None


def _action(call: Any) -> Action:
    if not (isinstance(call, dict) and isinstance(call.get("name"), str)):
        raise ValueError('a call must be a JSON object with a "name"')
    arguments = call.get("arguments", call.get("parameters", {}))
    if isinstance(arguments, str):
        arguments = _load(arguments)
    plain = plain_arguments({"name": call["name"], "arguments": plain_arguments(arguments)})
    return Action(**plain)


_TAGGED_CALL = '<tool_call>\n{"name": "probe", "arguments": {"text": "probed"}}\n</tool_call>'
_BARE_CALL = '{"name": "probe", "parameters": {"text": "probed"}}'
FORMATS: Mapping[str, CallFormat] = {
    "qwen3": CallFormat(_parse_tagged, _TAGGED_CALL, "tool"),
    "llama3": CallFormat(_parse_bare_json, _BARE_CALL, "tool"),
    "python_calls": CallFormat(
        _parse_call_list, '[probe(text="probed")]', "tool", _CALL_LIST_PROMPT, as_bfcl_prompts=True
    ),
    "prompted": CallFormat(_parse_tagged, _TAGGED_CALL, "user", _TAGGED_PROMPT),
}
