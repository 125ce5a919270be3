"""Generated requests on a benchmark's real tools, in a rendering that a miniature can learn.

A request is a generated task. The compact rendering writes its episode in a vocabulary of a few
dozen words, one token each. Ids and other values are replaced by handles, such as `order0`.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, ValidationInfo, field_validator

from turncredit.benchmarks.catalogue import spec_of
from turncredit.benchmarks.interface import Action, Environment
from turncredit.episodes.record import Call
from turncredit.errors import InputError
from turncredit.section import BatchShape, Count, Index, Section, Share
from turncredit.seeding import seed_from

CUSTOMER, AGENT, END = "<customer>", "<agent>", "<end>"
DONE, OK, ERROR = "done", "ok", "error"
UNNAMED = "…"  # stands for a value once its kind has run out of handles
RETAIL_CUSTOMERS = 500
# Under `split_transcripts`, the stream that may use each fifth of the transcripts. None stands for
# every other stream: the warm start and the updates.
_FIFTHS = ("held_out", "pilot", None, None, None)


Words = list[str]
# A scripted agent. It yields the call that it means to make, and is sent the call that was really
# made, which may have a planted mistake, with its result.
Script = Generator[Words, tuple[Words, Words], None]


def numbered(counts: Mapping[str, int]) -> dict[str, Sequence[str]]:
    """Name this many handles for each kind of value, such as `order0` and `order1`."""
    return {kind: tuple(f"{kind}{n}" for n in range(count)) for kind, count in counts.items()}


class Vocabulary:
    """All the words of one benchmark's compact rendering, and their token ids.

    A call is a tool's name, then a word for each kind of argument that `signatures` lists for it.
    A kind has either `choices`, which map fixed words to values, or `handles`, which stand for
    other values in each episode.
    """

    def __init__(
        self,
        signatures: Mapping[str, Sequence[str]],
        choices: Mapping[str, Mapping[str, str]],
        other_words: Sequence[str],
        handles: Mapping[str, Sequence[str]],
    ) -> None:
        self.signatures, self.choices, self.handles = signatures, choices, handles
        self.words = (
            *(CUSTOMER, AGENT, END, DONE, OK, ERROR, UNNAMED),
            *signatures,
            *(word for words in choices.values() for word in words),
            *other_words,
            *(handle for names in handles.values() for handle in names),
        )
        self.token_ids = {word: token_id for token_id, word in enumerate(self.words)}


class Handles:
    """The values that the handles, such as `order0`, stand for in one episode.

    A handle resolves only once its value has been shown, so the agent cannot skip a look-up.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._names, self._choices = vocabulary.handles, vocabulary.choices
        self._handles: dict[str, dict[str, str]] = defaultdict(dict)
        self._shown: dict[str, dict[str, Any]] = defaultdict(dict)

    def mention(self, kind: str, value: Any) -> str:
        """Give a value a handle that does not resolve yet, as when a customer says "the kettle"."""
        handles = self._handles[kind]
        identity = repr(sorted(value.items())) if isinstance(value, dict) else value
        if identity not in handles:
            if len(handles) == len(self._names[kind]):
                return UNNAMED
            handles[identity] = self._names[kind][len(handles)]
        return handles[identity]

    def show(self, kind: str, value: Any) -> str:
        """Return the value's handle, which the agent may use in its calls from now on."""
        handle = self.mention(kind, value)
        if handle != UNNAMED:
            self._shown[kind][handle] = value
        return handle

    def show_as(self, kind: str, handle: str, value: Any) -> str:
        """Show the value under this handle, unless the handle stands for another already."""
        self._shown[kind].setdefault(handle, value)
        return handle

    def resolve(self, kind: str, word: str) -> Any:
        """Return the value behind a shown handle. Any other word is kept, as a made-up id."""
        return self._usable(kind).get(word, word)

    def shown(self, kind: str) -> list[str]:
        """List the words that the agent may now use for an argument of this kind."""
        return list(self._usable(kind))

    def _usable(self, kind: str) -> Mapping[str, Any]:
        return self._choices.get(kind) or self._shown[kind]


RetailWrite = Literal[
    "cancel_pending_order",
    "return_delivered_order_items",
    "exchange_delivered_order_items",
    "modify_pending_order_items",
    "modify_pending_order_payment",
    "modify_pending_order_address",
]


class RequestSettings(Section):
    """How requests are generated. A request is a task that we make up for a benchmark's tools."""

    seed: Index
    """The random seed that shuffles the customers and draws the requests."""
    two_write_share: Share
    """On retail, the chance that a request asks for two writes and not one."""
    min_calls: Count
    """The fewest gold calls that a request may need."""
    max_calls: Count
    """The most gold calls that a request may need."""
    split_transcripts: bool = False
    """Whether no held-out request may read like one that training or the pilot sees. The miniature
    is shown no ids, so other customers alone would not give it other transcripts."""
    only_write: RetailWrite | None = None
    """On retail, the name of the one write tool that every request asks for, once. The miniature's
    demonstrations still show every kind."""

    @field_validator("max_calls")
    @classmethod
    def _not_below_min(cls, max_calls: int, info: ValidationInfo) -> int:
        if max_calls < info.data.get("min_calls", 0):
            raise ValueError("is less than min_calls")
        return max_calls


class CustomerSplit(Section):
    """Three slices `[start, stop]` of the 500 shuffled customers. `stop` is excluded."""

    warm_start: tuple[Index, Index]
    """The customers of the demonstrations that a miniature imitates."""
    training: tuple[Index, Index]
    """The customers of the batches on which the arms are updated."""
    held_out: tuple[Index, Index]
    """The customers of the evaluation. They may overlap with neither of the other slices."""

    @field_validator("*")
    @classmethod
    def _in_range(cls, customers: tuple[int, int]) -> tuple[int, int]:
        if not customers[0] < customers[1] <= RETAIL_CUSTOMERS:
            raise ValueError(f"expected [start, stop] with start < stop <= {RETAIL_CUSTOMERS}")
        return customers


class Rendering(ABC):
    """Translates one episode between a benchmark's real calls and results and a few words."""

    vocabulary: Vocabulary

    def __init__(self, request: Any) -> None:
        self.request, self.handles = request, Handles(self.vocabulary)

    @abstractmethod
    def requests(self) -> Iterator[list[str]]:
        """Yield the words of each customer turn. Take each only when due: it shows handles."""

    @abstractmethod
    def arguments(self, tool: str, values: Sequence[Any]) -> dict[str, Any]:
        """Build the real tool's arguments from one value for each kind in its signature."""

    @abstractmethod
    def result_words(self, call: Call) -> Iterable[str]:
        """Return the words that the miniature is shown for the result of a successful call."""


@dataclass(frozen=True, eq=False)
class World:
    """Everything that one benchmark supplies so that generated requests can be played on it.

    A request has an `id`, its `gold_actions`, and a `content` by which repeats are recognised.
    """

    vocabulary: Vocabulary
    writes: Collection[str]
    """The names of the tools that change state."""
    candidates: Callable[[RequestSettings, tuple[int, int], str], Iterator[Any]]
    """Yields solvable random requests, given the settings, a slice of customers and a task id."""
    gold_turns: Callable[[Any], Sequence[Sequence[Action]]]
    """Gives a request's gold calls, in a list for each of the customer's turns."""
    environments: Callable[[Any], Callable[[], Environment]]
    """Gives a function that starts episodes of a request, which share what is costly to compute."""
    tools: Callable[[Any], Callable[[Action], Call]]
    """Gives a function that runs calls on a fresh state of a request, with no grading."""
    rendering: Callable[[Any], Rendering]
    """Gives the rendering for one new episode of a request."""
    serve: Callable[[Words], Script]
    """Gives the script of a faultless agent, for the words of one of the customer's turns."""


@lru_cache(maxsize=1)
def open_world(benchmark: str, folder: Path) -> World:
    """Load what generated requests need of a benchmark, whose wheel is unpacked in `folder`."""
    world: World = import_module(str(spec_of(benchmark).world)).load(folder)
    return world


def requests_in(
    world: World, settings: RequestSettings, customers: tuple[int, int], count: int, stream: str
) -> list[Any]:
    """Generate the first `count` requests of a named random stream, for a slice of the customers.

    The requests are distinct, except in the stream `warm_start`, which needs very many.
    """
    requests, taken = [], list[object]()
    for index in range(count):
        candidates = world.candidates(settings, customers, f"{stream}-{index}")
        fresh = (request for request in candidates if request.content not in taken)
        request = next((r for r in fresh if _may_use(stream, world, settings, r)), None)
        if request is None:
            raise InputError(
                f"customers {list(customers)} yield only {index} of {count} requests with "
                f"{settings.min_calls} to {settings.max_calls} calls: widen `customers` or "
                "`requests` in the scale's file"
            )
        requests.append(request)
        if stream != "warm_start":
            taken.append(request.content)
    return requests


def _may_use(stream: str, world: World, settings: RequestSettings, request: Any) -> bool:
    """Whether `split_transcripts` lets this stream use the request, by a hash of its transcript.

    Only the turns up to `min_calls` are hashed, so that no transcript of one stream even begins
    with a whole transcript of another.
    """
    if not settings.split_transcripts:
        return True
    rendering, execute, calls = world.rendering(request), world.tools(request), 0
    words: Words = []
    for asked, gold in zip(rendering.requests(), world.gold_turns(request), strict=True):
        words += [*asked, *(w for action in gold for w in rendering.result_words(execute(action)))]
        calls += len(gold)
        if calls >= settings.min_calls:
            break
    fifth = _FIFTHS[seed_from("transcript", *words) % len(_FIFTHS)]
    return fifth == (stream if stream in _FIFTHS else None)


def after(word: str, listing: Words) -> str:
    """Return the word that follows this one in the words of a tool's result."""
    return listing[listing.index(word) + 1]


class RequestBatch(Section):
    """The part of a sampling stage's settings that fixes which generated requests it plays."""

    model_config = ConfigDict(extra="ignore")

    benchmark: str = "retail"
    """The benchmark whose tools the requests use. The first release's records name none."""
    requests: RequestSettings
    """How the requests are generated."""
    customers: tuple[int, int]
    """The slice `[start, stop]` of the shuffled customers who make the requests."""
    shape: BatchShape
    """How many requests the batch has, and how many episodes of each."""
    task_stream: str
    """The name of the random stream from which the requests are drawn, such as `held_out`."""
    held_out_set: int = 0
    """Which block of that stream's requests the batch takes, counted from 0."""

    def generate(self, folder: Path) -> Sequence[Any]:
        """Generate the batch's requests. Held-out set n takes the nth block of its stream."""
        world, count = open_world(self.benchmark, folder), self.shape.tasks
        total = count * (1 + self.held_out_set)
        return requests_in(world, self.requests, self.customers, total, self.task_stream)[-count:]
