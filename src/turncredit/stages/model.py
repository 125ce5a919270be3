"""Fetch a pretrained model, and see that we can talk to it."""

from pathlib import Path

from turncredit.policies.chat.template import ChatTemplate
from turncredit.policies.hub import fetch_model
from turncredit.stages.recipe import Recipe


def make(recipe: Recipe, out: Path) -> None:
    settings = recipe.settings
    folder = fetch_model(settings["name"], settings["revision"], out)
    ChatTemplate(folder, settings["name"], settings["format"])
