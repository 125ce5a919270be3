"""A warm start on demonstrations, and the miniature's architecture."""

from pydantic import ValidationInfo, field_validator

from turncredit.settings.section import Count, Index, Positive, Section, Share


class WarmStartSettings(Section):
    seed: Index
    requests: Count
    demonstrations_per_request: Count
    error_rate: Share
    steps: Count
    batch_episodes: Count
    learning_rate: Positive


class MiniatureSettings(WarmStartSettings):
    layers: Count
    width: Count
    heads: Count

    @field_validator("heads")
    @classmethod
    def _even_head_size(cls, heads: int, info: ValidationInfo) -> int:
        if info.data.get("width", 0) % (2 * heads):
            raise ValueError("width / heads must be an even whole number")
        return heads
