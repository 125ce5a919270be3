"""Print all that an audit found, for `audit --full`: hashes, settings, machines and diffs."""

from collections import Counter
from typing import Any

import yaml
from rich.tree import Tree

from turncredit.audit.findings import Findings
from turncredit.results.terminal import plain_console
from turncredit.store.inventory import short_name
from turncredit.wording import printable


def print_details(findings: Findings) -> None:
    """Print the tree of outputs behind an audited table, what made them, and how to rebuild it."""
    tree = Tree("\nArtifacts, each shown once above its inputs. * marks those not here in full.")
    unshown = dict(findings["artifacts"])
    for row in findings["rows"]:
        for seed in row.get("seeds", ()):
            scores = [f"{arm} {s:.4f}" for arm, s in seed["scores"].items() if s is not None]
            if seed["difference"] is not None:
                scores = [f"{' - '.join(scores)} = {seed['difference']:+.4f}"]
            node = tree.add(f"seed {seed['seed']}  {', '.join(scores)}")
            for path in seed["reads"].values():
                _add_artifact(node, path, unshown)
    for path in reversed(findings["artifacts"]):
        _add_artifact(tree, path, unshown)
    plain_console().print(tree)

    sections = {
        "Settings": findings["settings"],
        "Made": [_describe_origin(origin) for origin in findings["origins"]],
        "Modules edited since": findings["code_moved_on"],
    }
    if findings["in_snapshot"] is not None:
        sections["data.dvc names this run"] = findings["in_snapshot"]
    text = yaml.safe_dump(sections, default_flow_style=None, sort_keys=False, width=90)
    for number, origin in enumerate(findings["origins"], start=1):
        if diff := origin["git"]["diff"]:
            text += f"\nDiff {number}:\n" + diff.replace("\r\n", "\n")
    print(printable("\n".join(["", text, "Rebuild:", *(f"  {s}" for s in findings["rebuild"])])))


def _add_artifact(parent: Tree, path: str, unshown: dict[str, Any]) -> None:
    """Add a cached output and its inputs to the printed tree, and remove them from `unshown`."""
    if path not in unshown:
        return
    artifact = unshown.pop(path)
    label = f"{short_name(path)} #{artifact['content'][:12]}{'' if artifact['verified'] else ' *'}"
    if adopted := artifact.get("adopted"):
        label += f", adopted at commit {adopted['git']['commit']!s:.12}"
    node, settings = parent.add(label), artifact.get("settings", {})
    logs = settings["files"] if artifact.get("stage") == "logs" else {}
    for kind, files in (("log", logs), ("code", settings.get("sources", {}))):
        for file, digest in files.items():
            node.add(f"{kind} {file} #{digest[:12]}")
    if artifact.get("stage") in ("setup", "model", "own_benchmark"):
        node.add(", ".join(f"{key}: {value}" for key, value in settings.items()))
    for needed in artifact.get("inputs", {}).values():
        _add_artifact(node, needed, unshown)


def _describe_origin(origin: dict[str, Any]) -> dict[str, Any]:
    rules = Counter(short_name(path).partition("/")[0] for path in origin["artifacts"])
    git = {key: value for key, value in origin["git"].items() if key != "diff"}
    return origin | {"artifacts": dict(rules), "git": git}
