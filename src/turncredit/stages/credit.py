"""One arm's advantages for one seed's rollouts."""

from pathlib import Path

from turncredit.credit.assign import CreditRule, assign_credit
from turncredit.credit.storage import CREDIT_FILE, write_credit
from turncredit.episodes.storage import EPISODES_FILE, read_episodes
from turncredit.stages.recipe import Recipe


def make(recipe: Recipe, out: Path) -> None:
    episodes = read_episodes(recipe.inputs["rollouts"] / EPISODES_FILE)
    write_credit(assign_credit(episodes, CreditRule(**recipe.settings)), out / CREDIT_FILE)
