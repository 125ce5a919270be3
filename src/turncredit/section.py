"""The base class of every section of the settings, and the types of their values."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _not_a_flag(value: Any) -> Any:
    # YAML reads `on` and `no` as booleans, which pydantic would accept as 1 and 0.
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def one_or_more(value: Any) -> Any:
    """Wrap a lone string in a list, so that a setting that takes a list also takes one name."""
    return [value] if isinstance(value, str) else value


Index = Annotated[int, BeforeValidator(_not_a_flag), Field(ge=0, lt=2**31)]
Count = Annotated[Index, Field(ge=1)]
NonNegative = Annotated[float, BeforeValidator(_not_a_flag), Field(ge=0)]
Positive = Annotated[NonNegative, Field(gt=0)]
Share = Annotated[NonNegative, Field(le=1)]
Text = Annotated[str, Field(min_length=1)]
# Names become parts of paths, on file systems that may ignore case.
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$", max_length=60)]


class Section(BaseModel):
    """An immutable group of settings, which refuses unknown keys and numbers that are not finite.

    The docstring under each field is its description, which `make docs` copies to config/README.md.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class BatchShape(Section):
    """The size of one batch of sampled episodes."""

    tasks: Count
    """How many tasks the batch has."""
    episodes_per_task: Count
    """How many episodes are sampled of each task."""
