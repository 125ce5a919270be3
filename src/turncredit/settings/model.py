"""The settings of a pretrained model, and of the simulated user that one plays."""

from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from turncredit.section import Count, Positive, Section, Text

MODEL_FILES = ("*.json", "*.safetensors", "*.jinja", "*.txt", "*.model")


class ModelSettings(Section):
    """A pretrained chat model, from the Hugging Face hub or from a local folder."""

    name: Text
    """With `revision`, the model's name on the hub. Otherwise, the path of its folder."""
    revision: str | None = None
    """The commit or branch on the hub."""
    format: Literal["auto", "qwen3", "llama3", "python_calls", "prompted"] = "auto"
    """How the model writes tool calls: `qwen3`, `llama3`, `python_calls` or `prompted`. `auto`
    takes that from its chat template."""
    billions: Positive | None = None
    """The model's parameters in billions, to estimate a run's time and disk if we do not know the
    model."""

    @model_validator(mode="after")
    def _folder_or_revision(self) -> Self:
        if self.revision is None and not Path(self.name, "config.json").expanduser().is_file():
            raise ValueError(
                f"{self.name} is not a folder with a config.json. A hub model needs a `revision`"
            )
        return self


class UserSettings(Section):
    """The language model that plays the user in τ²-bench's own tasks."""

    model: str | None
    """The user's model, by its name under `models`. With null, the policy's base model."""
    temperature: Positive
    """The temperature at which the user's messages are sampled."""
    max_turn_tokens: Count
    """The most tokens that one message of the user's may have."""


class ChatModel(Section):
    """A pretrained chat model's name, and the syntax in which it writes tool calls."""

    name: str
    """The model's name on the hub, or the path of its folder, for error messages."""
    format: str
    """How the model writes tool calls, or `auto` to take that from its chat template."""
