"""Generate tasks on a benchmark's real tools, and write them so that a tiny model can learn them.

A generated task is called a request, and the tiny model a miniature. The compact rendering writes
an episode in a vocabulary of a few dozen words, one token each. Ids and other values are replaced
by placeholders called handles, such as `order0`.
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
    """Make numbered placeholder words: {"order": 2} gives {"order": ("order0", "order1")}."""
    return {kind: tuple(f"{kind}{n}" for n in range(count)) for kind, count in counts.items()}


class Vocabulary:
    """The words in which a tiny model reads and writes one benchmark's episodes, one token each.

    A call is a tool's name and then a word for each argument, as in `close_ticket ticket1`.
    `signatures` lists the types of each tool's arguments, such as ("ticket",). A type with fixed
    values is in `choices`, which maps its words to them, as "buy" to "Buy". Any other type is in
    `handles`, which lists placeholder words, such as `ticket0` and `ticket1`, that are given to
    real values anew in each episode. `other_words` are the rest that the customer says.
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
    """Maps one episode's real values, such as order ids, to placeholders (handles) like `order0`.

    A tiny model sees only the handles. A handle works in a call only once its value has been shown,
    so the agent cannot skip a look-up.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._names, self._choices = vocabulary.handles, vocabulary.choices
        self._handles: dict[str, dict[str, str]] = defaultdict(dict)
        self._shown: dict[str, dict[str, Any]] = defaultdict(dict)

    def mention(self, kind: str, value: Any) -> str:
        """Return the placeholder word for a value of this type, without letting calls use it yet.

        This is for a customer who says "the kettle": the agent must still look up its id.
        """
        handles = self._handles[kind]
        identity = repr(sorted(value.items())) if isinstance(value, dict) else value
        if identity not in handles:
            if len(handles) == len(self._names[kind]):
                return UNNAMED
            handles[identity] = self._names[kind][len(handles)]
        return handles[identity]

    def show(self, kind: str, value: Any) -> str:
        """Return a value's placeholder, such as `order0`, and let the agent use it in calls."""
        handle = self.mention(kind, value)
        if handle != UNNAMED:
            self._shown[kind][handle] = value
        return handle

    def show_as(self, kind: str, handle: str, value: Any) -> str:
        """Let the agent use the word `handle` for `value` in its calls, and return that word.

        If the word already stands for another value of this type (`kind`), it keeps that one.
        """
        self._shown[kind].setdefault(handle, value)
        return handle

    def resolve(self, kind: str, word: str) -> Any:
        """Return the real value that the agent's `word`, such as `order0`, stands for.

        `kind` is the argument's type. A word whose value has not been shown is returned as it is,
        so that the tool gets a made-up id.
        """
        return self._usable(kind).get(word, word)

    def shown(self, kind: str) -> list[str]:
        """List the words that a tiny model may use so far for tool arguments of type `kind`.

        For "order" they are the placeholders shown to it, such as `order0`. For a type with fixed
        choices, they are all the choices.
        """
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
    """How synthetic tasks, called requests, are generated for a benchmark's real tools."""

    seed: Index
    """The random seed that shuffles the customers and draws the requests."""
    two_write_share: Share
    """On retail, the chance that a request asks for two writes and not one."""
    min_calls: Count
    """The fewest gold calls that a request may need."""
    max_calls: Count
    """The most gold calls that a request may need."""
    split_transcripts: bool = False
    """If true, the held-out transcripts differ from all those of training and of the pilot. The
    miniature sees no ids, so two customers could otherwise give it the same transcript."""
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
    """Which of 500 shuffled customers appear in the generated tasks of each data split.

    Each value is a slice `[start, stop]`, and `stop` is excluded.
    """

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
    """Translates an episode to and from the small vocabulary of a tiny stand-in policy.

    Each word is one token. The model writes calls such as `close_ticket ticket1`, where `ticket1`
    stands for a real id, and reads the user's messages and the tools' results in such words too.
    """

    vocabulary: Vocabulary

    def __init__(self, request: Any) -> None:
        self.request, self.handles = request, Handles(self.vocabulary)

    @abstractmethod
    def requests(self) -> Iterator[list[str]]:
        """Yield each of the customer's messages, as a list of words in a tiny model's vocabulary.

        Advance the iterator only when the message is sent, since yielding it lets the agent use the
        values that it names in tool calls.
        """

    @abstractmethod
    def arguments(self, tool: str, values: Sequence[Any]) -> dict[str, Any]:
        """Build a real tool's keyword arguments from the `values` in a tiny model's call."""

    @abstractmethod
    def result_words(self, call: Call) -> Iterable[str]:
        """Shorten a successful tool call's result to words of a tiny model's small vocabulary.

        They are placeholders, such as `order0`, for the values returned, or `ok` for a change of
        state.
        """


@dataclass(frozen=True, eq=False)
class World:
    """All that one benchmark supplies so that a tiny model can play generated tasks on its tools.

    A generated task is called a request. It has an `id`, the calls of its reference solution as
    `gold_actions`, and a `content` by which repeats are recognised.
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
    """Load a benchmark's vocabulary, task generator and environments for tiny models.

    `folder` holds the benchmark's unpacked wheel.
    """
    world: World = import_module(str(spec_of(benchmark).world)).load(folder)
    return world


def requests_in(
    world: World, settings: RequestSettings, customers: tuple[int, int], count: int, stream: str
) -> list[Any]:
    """Generate `count` tasks on a benchmark's tools, for the slice [start, stop) of its customers.

    `stream` names their use, such as `held_out`, and fixes the random numbers. The tasks are
    distinct, except in the stream `warm_start`, the imitation training, which needs very many.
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
    """Whether a generated task belongs in the data split `stream`, such as `held_out`.

    A tiny model sees placeholders for ids, so different tasks can read alike. To prevent leaks,
    `settings.split_transcripts` assigns each task to evaluation, tuning (`pilot`) or training by a
    hash of the words that it would see. Only the turns up to `min_calls` are hashed, so that no
    transcript even begins with a whole one of another split. Without that setting, any task
    belongs.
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
    """Return the word that follows the first `word` in `listing`, such as the id after a title."""
    return listing[listing.index(word) + 1]


class RequestBatch(Section):
    """The settings that determine which synthetic tasks are generated for a batch of rollouts."""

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
        """Generate the synthetic tasks of this batch of rollouts, `shape.tasks` in number.

        `folder` holds the benchmark's unpacked wheel. The seed fixes a sequence of tasks, which is
        cut into blocks of that size. `held_out_set` picks the block, counted from 0.
        """
        world, count = open_world(self.benchmark, folder), self.shape.tasks
        total = count * (1 + self.held_out_set)
        return requests_in(world, self.requests, self.customers, total, self.task_stream)[-count:]
