"""Works out the chance of each mistake that a scripted agent makes on purpose, at each call.

Tiny models are trained to imitate that agent, and so learn its mistakes.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from turncredit.episodes.mistakes import Mechanism
from turncredit.seeding import generator_for
from turncredit.settings.warm_start import MiniatureSettings, Mix

_ROUNDS = 200  # of rescaling, far more than the shares need to settle


class Place(NamedTuple):
    """Identifies a tool call in an episode, so that it can be given its own rates of mistakes.

    It has the tool's name, the index of the user message that the call serves, and the call's index
    among those that serve that message.
    """

    tool: str
    user_turn: int
    step: int


Chain = tuple[Place, ...]  # the calls of one faultless episode
Chances = Mapping[Place, Mapping[Mechanism, float]]


def chain_of(tools_by_user_turn: Sequence[Sequence[str]]) -> Chain:
    """Label each call of a faultless episode with its tool, its user turn and its index there.

    `tools_by_user_turn` lists the names of the tools that are called in each user turn.
    """
    return tuple(
        Place(tool, user_turn, step)
        for user_turn, tools in enumerate(tools_by_user_turn)
        for step, tool in enumerate(tools)
    )


def mistake_chances(
    settings: MiniatureSettings, mix: Mix | None, chains: Sequence[Chain], writes: Collection[str]
) -> Chances:
    """Set how often a scripted agent errs on purpose, for a model that will imitate its mistakes.

    Returns the probability of each kind of mistake at each tool call. `chains` lists the calls of
    correct episodes, by tool and position, and `writes` names the tools that change state. `mix`
    says what share of the failed episodes should have each kind as their first mistake. With a mix,
    as many episodes go wrong as if each call erred at `settings.error_rate`. Without one, the only
    mistake is a wrong argument.
    """
    if settings.reads_share is not None:
        mix = _with_reads_share(mix, settings.reads_share)
    if mix:
        return _fitted_to(mix, settings, Counter(chains), writes)
    at_a_read = settings.error_rate if settings.errors_at == "every_call" else 0.0
    return {
        place: {Mechanism.WRONG_WRITE: settings.error_rate}
        if place.tool in writes
        else {Mechanism.WRONG_READ: at_a_read}
        for chain in chains
        for place in chain
    }


def _with_reads_share(mix: Mix | None, share: float) -> Mix:
    """Reweight a scripted agent's mix of mistakes, so that wrong writes make up 1 − `share`.

    `mix` maps each kind of mistake to its share, and a write is a tool call that changes state. The
    other kinds, such as a skipped look-up, divide `share` in their proportions in `mix`. If `mix`
    has no other kind, wrong look-ups get it all.
    """
    others = {m: part for m, part in (mix or {}).items() if m != Mechanism.WRONG_WRITE and part}
    others = others or {Mechanism.WRONG_READ: 1.0}
    scaled = {mechanism: share * part / sum(others.values()) for mechanism, part in others.items()}
    return scaled | {Mechanism.WRONG_WRITE: 1 - share}


def _fitted_to(
    mix: Mix, settings: MiniatureSettings, chains: Counter[Chain], writes: Collection[str]
) -> Chances:
    """Fit a scripted agent's chances of error, so that its first mistakes have the shares in `mix`.

    `chains` counts the call sequences of faultless episodes, and `writes` names the tools that
    change state. Returns the chance of each kind of mistake at each call. Equal rates would not do,
    since an early mistake hides the later ones, and changes of state come last.
    """
    places = sorted({place for chain in chains for place in chain})
    shape = len(chains), max(map(len, chains))
    place_at, possible = np.zeros(shape, int), np.zeros((*shape, len(Mechanism)))
    for row, chain in enumerate(chains):
        place_at[row, : len(chain)] = [places.index(place) for place in chain]
        possible[row, : len(chain)] = [
            _possible_mistakes(chain, n, writes) for n in range(len(chain))
        ]
    frequency = np.array(list(chains.values())) / chains.total()
    failing = frequency @ [1 - (1 - settings.error_rate) ** len(chain) for chain in chains]
    wanted = failing * np.array([mix.get(m, 0.0) for m in Mechanism]) / sum(mix.values())

    rates = np.zeros((len(places), len(Mechanism)))
    np.maximum.at(rates, place_at, possible)
    rates *= _habits(settings, rates.shape)
    for _ in range(_ROUNDS):
        total = np.maximum(rates.sum(axis=1, keepdims=True), 1e-300)
        chances = -np.expm1(-total) * rates / total  # the mechanisms compete for the call
        at_calls = chances[place_at] * possible
        survives = np.cumprod(1 - at_calls.sum(axis=2), axis=1)
        reached = np.hstack([np.ones((len(chains), 1)), survives[:, :-1]])
        first = np.einsum("c,cs,csm->m", frequency, reached, at_calls)
        rates *= np.minimum(wanted / np.maximum(first, 1e-300), 2)
    return {
        place: dict(zip(Mechanism, row, strict=True))
        for place, row in zip(places, chances.tolist(), strict=True)
    }


def _possible_mistakes(chain: Chain, index: int, writes: Collection[str]) -> list[bool]:
    """Flag which kinds of mistake a scripted agent could make at the tool call `chain[index]`.

    The kinds are stopping early, skipping a look-up that the next tool needs, and a wrong argument
    in a look-up or in a state-changing call, in the order of `Mechanism`. `chain` is a correct
    episode's calls, and `writes` names the tools that change state.
    """
    place, following = chain[index], chain[index + 1 : index + 2]
    is_read = place.tool not in writes
    is_needed = any(p.user_turn == place.user_turn and p.tool != place.tool for p in following)
    can_be_made = {
        Mechanism.STOPPED: True,
        Mechanism.SKIPPED: is_read and is_needed,
        Mechanism.WRONG_READ: is_read,
        Mechanism.WRONG_WRITE: not is_read,
    }
    return [can_be_made[mechanism] for mechanism in Mechanism]


def _habits(settings: MiniatureSettings, shape: tuple[int, ...]) -> np.ndarray:
    """Draw random multipliers, so that a scripted agent errs more at some tool calls than others.

    Returns an array of this `shape`, from a gamma distribution with mean 1 and standard deviation
    `settings.habits`. If that is 0, all are 1.
    """
    if not settings.habits:
        return np.ones(shape)
    variance = settings.habits**2
    return generator_for("habits", settings.seed).gamma(1 / variance, variance, shape)
