"""A benchmark in which one known turn decides the reward.

The user asks six questions. Only the answer to the fourth counts: it must start with a letter from
a to m. So a scheme that credits that turn should beat its shuffle, and no other should.
"""

from turncredit.environment import Environment

QUESTIONS = ("A colour?", "A town?", "A number?", "A word?", "A tree?", "A song?")
DECISIVE = 3


class Interview(Environment):
    system = "Answer in a word."

    def __init__(self, guest: str) -> None:
        self.guest, self.answers = guest, list[str]()

    def reply(self, speech: str | None) -> str | None:
        if speech is None:
            return f"I am {self.guest}. {QUESTIONS[0]}"
        self.answers.append(speech)
        return QUESTIONS[len(self.answers)] if len(self.answers) < len(QUESTIONS) else None

    def progress(self) -> float:
        """The verdict comes only at the end, so it does not give the turn away."""
        is_over = len(self.answers) == len(QUESTIONS)
        return float(is_over and "a" <= self.answers[DECISIVE][:1].lower() <= "m")


def tasks() -> list[str]:
    return [f"guest {number}" for number in range(200)]


def start(task_id: str) -> Interview:
    return Interview(task_id)
