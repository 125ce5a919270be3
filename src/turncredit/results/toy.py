"""The paper's toy RL task: its environments, policies and credit schemes, batched over seeds.

Only C hidden turns, the causal ones, affect the return. The verifier sees k of them, and V_d is k /
C.

An arm gives a_t, as seeds × episodes × turns, with Σ|a_t| = |A| in an episode.

Ours, where the paper is silent: C = 8 in the exposure sweep; tanh; PyTorch's initialisation; graded
weights drawn uniformly; concentration at random among the causal turns; and a signal that is what
its turn adds to the return. A score is the final policy's exact expected return, and a seed's arms
see the same random numbers. The crossover is where the mean gap last rises through zero, on the
paper's five values of V_d (`quarters`) or on every k / C (`all`), with seeds resampled.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from turncredit.seeding import generator_for
from turncredit.settings.synthetic import Sweep

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def draws(name: str, seeds: range, *shape: int) -> Floats:
    """Draw uniform random numbers in [0, 1), as an array of shape seeds × `shape`.

    Each seed has its own generator for the purpose `name`, so adding seeds changes no other's
    numbers.
    """
    return np.array([generator_for("synthetic", name, s).random(shape) for s in seeds])


def ranks(keys: Floats) -> NDArray[np.intp]:
    """Give each key's place in ascending order, along the last axis."""
    return keys.argsort(axis=-1).argsort(axis=-1)


@dataclass(frozen=True)
class Tasks:
    """One toy RL task for each seed: a right action in each turn, of which only some turns count.

    The arrays are seeds × turns.
    """

    seeds: range
    features: Floats  # a unit vector for each
    right: NDArray[np.int64]
    causal: Flags
    weights: Floats  # each turn's share of the return
    chained: bool

    def counted(self, is_right: Floats) -> Floats:
        """Return each turn's reward in the toy RL task, given which turns had the right action.

        `is_right` is seeds × episodes × turns. It may hold probabilities in place of 0 and 1, which
        gives the expected rewards, since turns are sampled independently.
        """
        if self.chained:
            is_right = np.where(self.causal[:, None], is_right, 1.0).cumprod(axis=-1)
        return is_right * self.weights[:, None]


def new_tasks(sweep: Sweep, causal_turns: int) -> Tasks:
    """Draw a toy task for each of the sweep's seeds, in which `causal_turns` turns count."""
    seeds, turns = sweep.seed_numbers, sweep.turns
    shape = turns, sweep.features
    normal = np.array(
        [generator_for("synthetic", "features", s).standard_normal(shape) for s in seeds]
    )
    causal = ranks(draws("causal", seeds, turns)) < causal_turns
    relevance = causal * (draws("relevance", seeds, turns) if sweep.structure == "graded" else 1.0)
    return Tasks(
        seeds=seeds,
        features=normal / np.linalg.norm(normal, axis=-1, keepdims=True),
        right=(draws("right", seeds, turns) * sweep.actions).astype(np.int64),
        causal=causal,
        weights=relevance / relevance.sum(axis=-1, keepdims=True),
        chained=sweep.structure == "chain",
    )


@dataclass(frozen=True)
class Policies:
    """The toy RL task's policies: a two-layer network for each seed, stacked to train together.

    The last row of each weight matrix is the layer's bias.
    """

    first: Floats  # seeds × (features + 1) × width
    second: Floats  # seeds × (width + 1) × actions

    def forward(self, features: Floats) -> tuple[Floats, Floats]:
        """Give the hidden states, and the actions' probabilities as seeds × turns × actions."""
        hidden = np.tanh(_with_one(features) @ self.first)
        logits = _with_one(hidden) @ self.second
        odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return hidden, odds / odds.sum(axis=-1, keepdims=True)

    def gradients(
        self, features: Floats, actions: NDArray[np.int64], advantages: Floats
    ) -> tuple[Floats, Floats]:
        """Give each layer's gradient of Σ_t a_t log π(action_t), averaged over the group.

        `actions` and `advantages` are seeds × group × turns.
        """
        hidden, probabilities = self.forward(features)
        seeds, turns, choices = probabilities.shape
        cells = np.arange(seeds * turns).reshape(seeds, 1, turns) * choices + actions
        credit = np.bincount(cells.ravel(), advantages.ravel(), probabilities.size)
        credit = credit.reshape(probabilities.shape) / actions.shape[1]
        at_logits = credit - credit.sum(axis=-1, keepdims=True) * probabilities
        at_hidden = (at_logits @ self.second[:, :-1].mT) * (1 - hidden**2)
        return _with_one(features).mT @ at_hidden, _with_one(hidden).mT @ at_logits

    def ascended(self, gradients: tuple[Floats, Floats], rate: float, clip: float) -> "Policies":
        """Give the policies after one step of gradient ascent, with the norm clipped at `clip`."""
        norms = np.sqrt(sum(np.square(g).sum(axis=(1, 2), keepdims=True) for g in gradients))
        step = rate * clip / np.maximum(norms, clip)
        return Policies(self.first + step * gradients[0], self.second + step * gradients[1])


def new_policies(sweep: Sweep) -> Policies:
    """Create a random two-layer policy for each seed of the toy RL task, as PyTorch would."""

    def layer(name: str, inputs: int, outputs: int) -> Floats:
        drawn = draws(name, sweep.seed_numbers, inputs + 1, outputs)
        return (2 * drawn - 1) / float(np.sqrt(inputs))

    return Policies(
        layer("first", sweep.features, sweep.width), layer("second", sweep.width, sweep.actions)
    )


def _with_one(values: Floats) -> Floats:
    return np.concatenate([values, np.ones_like(values[..., :1])], axis=-1)


Arm = Callable[[Floats], Floats]  # from whether each turn was answered rightly
Exposure = Literal["random", "last", "first"]

_EPSILON = 1e-6
_ROUNDING = 12  # so that equal returns, summed in another order, are equal


def advantage(rewards: Floats, algorithm: str) -> Floats:
    """Turn rewards into advantages by the named algorithm. The group is the second axis."""
    if algorithm == "reinforce":
        return rewards
    centred: Floats = (rewards - rewards.mean(axis=1, keepdims=True)).round(_ROUNDING)
    if algorithm == "baseline":
        return centred
    deviation: Floats = np.sqrt(np.square(centred).mean(axis=1, keepdims=True))
    return centred / (deviation + _EPSILON)


def spread_over(tasks: Tasks, sweep: Sweep, credited: Flags) -> Arm:
    """Return a function from which turns were right to each turn's advantage, on the toy task.

    It splits an episode's advantage evenly over the `credited` turns.
    """
    shares = (credited / credited.sum(axis=-1, keepdims=True))[:, None]

    def arm(is_right: Floats) -> Floats:
        returns = tasks.counted(is_right).sum(axis=-1, keepdims=True)
        credit: Floats = advantage(returns, sweep.algorithm) * shares
        return credit

    return arm


def uniform(tasks: Tasks, sweep: Sweep) -> Arm:
    """Return the toy task's credit function that splits an advantage evenly over all turns."""
    return spread_over(tasks, sweep, np.ones_like(tasks.causal))


def concentrated(tasks: Tasks, sweep: Sweep) -> Arm:
    """Return the toy task's credit function that splits an advantage over `sweep.budget` turns.

    Turns that affect the return are chosen first, and then others.
    """
    order = ranks(draws("budget", tasks.seeds, sweep.turns) - tasks.causal)
    return spread_over(tasks, sweep, order < sweep.budget)


def exposed_turns(tasks: Tasks, count: int, exposure: Exposure) -> Flags:
    """Choose `count` of the turns that affect the return, for the verifier to score one by one.

    `exposure` says which: the first, the last or random ones. Returns a mask of seeds × turns.
    """
    turns = tasks.causal.shape[1]
    position = np.arange(turns) / turns
    keys = {"random": draws("exposed", tasks.seeds, turns), "first": position, "last": -position}
    return ranks(keys[exposure] - 2 * tasks.causal) < count


def targeted(tasks: Tasks, sweep: Sweep, exposed: Flags) -> Arm:
    """Return the toy RL task's per-turn credit scheme, which maps right actions to advantages.

    Each turn that the verifier scores (`exposed`) gets an advantage from its own reward. The return
    of the other turns is credited to the last turn that affects the return. An episode's advantages
    are then rescaled, so that their absolute values sum to the size of its ordinary advantage.
    """
    turns = np.arange(sweep.turns)
    last = (turns == (tasks.causal * turns).max(axis=-1, keepdims=True))[:, None]
    shown = exposed[:, None]

    def arm(is_right: Floats) -> Floats:
        counted = tasks.counted(is_right)
        signals = counted if sweep.signal == "counted" else is_right * tasks.weights[:, None]
        residual = (counted * ~shown).sum(axis=-1, keepdims=True)
        shape = advantage(signals * shown, sweep.algorithm)
        shape = shape + advantage(residual, sweep.algorithm) * last
        budget = np.abs(advantage(counted.sum(axis=-1, keepdims=True), sweep.algorithm))
        total = np.abs(shape).sum(axis=-1, keepdims=True)
        credit: Floats = shape * budget / np.where(total > 0, total, 1)
        return credit

    return arm
