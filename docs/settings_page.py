"""`make docs` writes config/README.md from the schema of the settings and from config.yaml."""

from collections.abc import Collection, Iterator, Mapping
from inspect import getdoc
from pathlib import Path
from typing import Any, get_args, get_origin

import yaml
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from turncredit.settings.arms import SchemeEntry, ShuffleEntry
from turncredit.settings.beyond import KINDS
from turncredit.settings.claims import Claims, ContrastRow, QuantityRow
from turncredit.settings.experiment import Experiment
from turncredit.settings.public_logs import PublicLog
from turncredit.settings.study import RunSettings
from turncredit.settings.synthetic import CHAIN_LENGTH, EXPOSURE, Sweep

PAGE = Path(__file__).parents[1] / "config/README.md"
_LONGEST_DEFAULT = 70
_INTRODUCTION = """\
# Settings

<!-- `make docs` writes this page from the docstrings of the settings' fields. Edit those. -->

This page describes every key of every file in this folder. A **scale** chooses the models, seeds \
and batch sizes of a run. An **experiment** is a benchmark with a base policy and its seeds. An \
**arm** is a credit scheme with its reward and options. \
[The glossary](../docs/method.md#glossary) has the other terms.

| File | Holds |
|---|---|
| `config.yaml` | The settings of [the whole run](#the-run), \
[the paper's experiments](#experiments), [our further experiments](#beyond-the-paper) and \
[the synthetic sweeps](#synthetic-sweeps) |
| `scales/SCALE.yaml` | One scale's values for any of those keys. \
If the file begins with `extends: OTHER`, it gives only what differs from the scale `OTHER` |
| `arms.yaml` | [The arms](#arms): the ways of giving credit that are compared |
| `claims.yaml` | [The claims](#claims): the rows of the tables, and what is predicted of each |
| `public_logs.yaml` | [Other people's logs](#public-logs) of real models |

The scale's file overrides `config.yaml`, key by key, and `--config` overrides both. For example, \
this dry run shows what would be trained at the scale `smoke` with three epochs:

```sh
snakemake -n results/table2.csv --config scale=smoke 'update={epochs: 3}'
```

The column Default shows a key's value in the shipped `config.yaml`. If that file leaves the key \
out, the column shows the value that is used instead. A key marked *required* has no default, so \
you must give it whenever you use its section.
"""


def page() -> str:
    """Return the text of config/README.md."""
    config = yaml.safe_load(PAGE.with_name("config.yaml").read_text("utf-8"))
    sweeps = {kind: config["synthetic"][kind] for kind in (CHAIN_LENGTH, EXPOSURE)}
    by_sweep = {
        key: {kind: sweep[key] for kind, sweep in sweeps.items()}
        for key in Sweep.model_fields.keys() - config["synthetic"].keys()
    }
    lines = [_INTRODUCTION, *_section("## The run", RunSettings, config)]
    lines += _section(
        "## Experiments",
        Experiment,
        config,
        note="A key at the top of a file applies to every experiment. A key under "
        "`experiments.NAME` applies to that experiment alone. An experiment with `extends: OTHER` "
        "takes the keys of the experiment `OTHER`, except for those that it sets itself.",
    )
    lines += [
        "## Beyond the paper\n",
        "Each entry under `beyond` takes all the keys of an experiment, and also those below.\n",
    ]
    for name, schema in KINDS.items():
        given = config["beyond"][name]
        lines += _section(f"### `beyond.{name}`", schema, given, skip=Experiment.model_fields)
    lines += _section(
        "## Synthetic sweeps",
        Sweep,
        config["synthetic"] | by_sweep,
        note="A key directly under `synthetic` applies to both sweeps. To override it for one "
        "sweep, set it under `synthetic.chain_length` or `synthetic.exposure`. To override it for "
        "one condition, set it under that sweep's `conditions.NAME`.",
    )
    lines += ["## Arms\n", "`arms.yaml` maps each arm's name to an entry of one of two kinds.\n"]
    lines += _section("### A scheme", SchemeEntry, {})
    lines += _section("### A shuffled control", ShuffleEntry, {})
    lines += _section("## Claims", Claims, {})
    lines += _section("### A contrast", ContrastRow, {})
    lines += _section("### A quantity", QuantityRow, {})
    note = "`public_logs.yaml` lists each benchmark's logs by name. Each log has these keys."
    lines += _section("## Public logs", PublicLog, {}, note=note)
    return "\n".join(lines)


def _section(
    heading: str,
    schema: type[BaseModel],
    given: Mapping[str, Any],
    path: str = "",
    note: str = "",
    skip: Collection[str] = (),
) -> Iterator[str]:
    """Yield the lines for one class of settings, and then for the sections nested in it.

    `given` holds the class's values in config.yaml, and `path` the keys that lead to it.
    """
    yield from (f"{text}\n" for text in (heading, getdoc(schema), note) if text)
    yield "| Key | Default | Description |\n|---|---|---|"
    nested: list[str] = []
    for name, field in schema.model_fields.items():
        if name in skip:
            continue
        if not field.description:
            raise ValueError(f"{schema.__name__}.{name} needs a docstring that describes it")
        is_required = name not in given and field.is_required()
        value = None if is_required else to_jsonable_python(given.get(name, field.default))
        default = "*required*" if is_required else _shown(value)
        inner = _section_in(field.annotation)
        if inner and inner not in (ContrastRow, QuantityRow):  # rows have headings of their own
            key = f"{path}{name}{'.NAME' if get_origin(field.annotation) is dict else ''}"
            level = "####" if heading.startswith("###") and not path else "###"
            nested += _section(f"{level} `{key}`", inner, value or {}, f"{key}.")
            default = "see below" if value or is_required else default
        yield f"| `{name}` | {default} | {' '.join(field.description.split())} |"
    yield ""
    yield from nested


def _section_in(annotation: Any) -> type[BaseModel] | None:
    """Find the class of settings in a field's type, which may be optional or a mapping."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)


def _shown(value: Any) -> str:
    text = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=10**6)[1:-2]
    return f"`{text}`" if len(text) <= _LONGEST_DEFAULT else "see `config.yaml`"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
