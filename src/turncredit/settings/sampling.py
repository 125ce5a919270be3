"""How episodes are sampled."""

from turncredit.settings.section import Count, Positive, Section


class SamplingSettings(Section):
    temperature: Positive
    max_turns: Count
    max_turn_tokens: Count
    max_episode_tokens: Count
    batch_episodes: Count


class BatchShape(Section):
    tasks: Count
    episodes_per_task: Count
