"""config/README.md describes every setting, and is made from the settings' own docstrings."""

import ast
import re
import runpy

import pytest
import yaml
from checkout import ROOT

from turncredit.section import Section
from turncredit.syntax import digest_of_tree

SCRIPT = runpy.run_path(str(ROOT / "docs/settings_page.py"))


def test_the_page_is_current():
    assert SCRIPT["page"]() == SCRIPT["PAGE"].read_text("utf-8"), "run `make docs`"


def test_no_page_is_made_while_a_nested_field_lacks_a_description():
    class Inner(Section):
        size: int

    class Outer(Section):
        parts: dict[str, Inner]
        """The parts."""

    with pytest.raises(ValueError, match=r"Inner\.size needs a docstring"):
        list(SCRIPT["_section"]("## Outer", Outer, {}))


def test_every_key_that_a_shipped_experiment_has_is_on_the_page(laptop):
    def keys_in(section):
        for key, value in section:
            yield key
            yield from keys_in(value) if isinstance(value, Section) else ()

    sections = [laptop.run, laptop.claims, *laptop.claims.rows.values(), *laptop.beyond.values()]
    sections += [*laptop.synthetic.values(), *laptop.public_logs["retail"].values()]
    described = re.findall(r"^\| `(\w+)` \| .+ \| .+\. \|$", SCRIPT["page"](), re.MULTILINE)
    assert {key for section in sections for key in keys_in(section)} <= set(described)


def test_the_defaults_are_config_yamls_or_else_the_schemas():
    table = SCRIPT["page"]().partition("### `update`")[2].partition("\n#")[0]
    shown = dict(re.findall(r"^\| `(\w+)` \| (.+?) \|", table, re.MULTILINE))
    assert (shown.pop("learning_rate"), shown.pop("share_branches")) == ("*required*", "`false`")
    given = yaml.safe_load((ROOT / "config/config.yaml").read_text("utf-8"))["update"]
    assert {key: yaml.safe_load(cell.strip("`")) for key, cell in shown.items()} == given


def test_editing_a_description_changes_no_key_and_editing_a_default_does():
    source = (ROOT / "src/turncredit/settings/update.py").read_text("utf-8")

    def digest(old, new):
        assert old in source
        return digest_of_tree(ast.parse(source.replace(old, new)))

    description = '"""The rank of the LoRA adapter."""'
    assert digest("", "") == digest(description, '"""Other words."""') == digest(description, "")
    assert digest("", "") != digest("bool = False", "bool = True")
