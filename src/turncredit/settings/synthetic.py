"""The settings of the paper's toy RL task: two sweeps, each under named conditions."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from turncredit.section import Count, Name, Positive, Section
from turncredit.settings.layers import Layer, blame, validate

CHAIN_LENGTH, EXPOSURE = "chain_length", "exposure"
PAPER_RATE = 0.6
_MOST_SEEDS = 1024


class Sweep(Section):
    """The settings for one variant of a sweep that compares credit schemes on a toy RL task.

    In each turn a small network sees a fixed vector and picks an action. A few hidden turns, the
    causal ones, each have one right action, and only those turns count toward the return. A sweep
    varies how many such turns there are, or how many of them the verifier scores.
    """

    seeds: Annotated[Count, Field(le=_MOST_SEEDS)]
    """How many seeds to run. Each has a task and a policy of its own."""
    turns: Annotated[Count, Field(le=256)]
    """How many turns an episode has."""
    causal: Annotated[list[Count], Field(min_length=1)]
    """The values of C to try, where C is how many turns count toward the return. A condition of the
    `exposure` sweep takes just one."""
    budget: Count
    """How many turns (k) get credit in the arm that the `chain_length` sweep compares with uniform
    credit."""
    features: Count
    """The length of the vector that a turn shows."""
    actions: Annotated[Count, Field(ge=2)]
    """How many actions the policy chooses among."""
    width: Count
    """The width of the policy's hidden layer."""
    structure: Literal["independent", "chain", "graded"]
    """How causal turns make up the return: each counts equally (`independent`), only if all earlier
    ones were right (`chain`), or with a random weight (`graded`)."""
    algorithm: Literal["grpo", "baseline", "reinforce"]
    """How returns become advantages: `grpo` normalises them, `baseline` subtracts their mean, and
    `reinforce` leaves them."""
    signal: Literal["counted", "right"]
    """What the verifier says of a turn that it exposes: what the turn added to the return
    (`counted`), or whether its action was `right`."""
    group: Annotated[Count, Field(ge=2)]
    """How many episodes each step samples."""
    steps: Count
    """How many steps each policy is trained for."""
    learning_rate: Positive
    """The learning rate of each step."""
    gradient_clip: Positive
    """The norm to which a larger gradient is scaled down."""

    @property
    def seed_numbers(self) -> range:
        """The seeds on which this condition of the sweep runs, counted from 0."""
        return range(self.seeds)


class PilotSweep(Sweep):
    """The settings of a sweep on the toy RL task, on seeds kept for tuning the learning rate."""

    @property
    def seed_numbers(self) -> range:
        """The seeds for tuning, which begin after the last that a reported sweep can have."""
        return range(_MOST_SEEDS, _MOST_SEEDS + self.seeds)


def read_synthetic(layers: Sequence[Layer]) -> dict[str, Sweep]:
    """Read the toy task's settings from config/, into one `Sweep` for each `SWEEP/CONDITION`.

    A condition's keys win over its sweep's, and the sweep's over those at the top of the section.
    """
    sweeps = {}
    for kind in (CHAIN_LENGTH, EXPOSURE):
        inherited = [layer.without(CHAIN_LENGTH, EXPOSURE) for layer in layers]
        inherited += [layer.under(kind).without("conditions") for layer in layers]
        conditions = [layer.under(kind, "conditions") for layer in layers]
        for name in validate(dict[Name, Any], conditions):
            stack = [*inherited, *(layer.under(name) for layer in conditions)]
            sweeps[f"{kind}/{name}"] = sweep = validate(Sweep, stack)
            if max(*sweep.causal, sweep.budget) > sweep.turns:
                raise blame(stack, ["turns"], f"fewer than `causal` or `budget` of {name}")
            if kind == EXPOSURE and len(sweep.causal) > 1:
                raise blame(stack, ["causal"], "this sweep takes one chain length a condition")
    return sweeps
