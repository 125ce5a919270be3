"""The classes of first errors in logs: planted in each format, counted, stored, and labelled."""

import csv
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
from checkout import ROOT
from made_logs import (
    as_tau_bench,
    bfcl_result,
    bfcl_tasks,
    column,
    function_call,
    measured,
    saved,
    saved_lines,
    simulation,
    tau2_results,
    tau2_tasks,
)

from turncredit.benchmarks.interface import Action
from turncredit.density.error_classes import ErrorClass, error_shares
from turncredit.density.measures import Measures
from turncredit.density.storage import read_measures, write_measures
from turncredit.results.vd_terminal import print_vd

CLASS_OF = {
    "stopped": "missing_write",
    "skipped": "read",
    "wrong_read": "read",
    "wrong_write": "write",
}
NONE = dict.fromkeys(ErrorClass, 0)


def gold_of(task_id, domain="retail"):
    return tau2_tasks(domain)[task_id]["evaluation_criteria"]["actions"]


def changed(action, **arguments):
    return action | {"arguments": action["arguments"] | arguments}


def planted():
    """For each name: a retail task, the agent's actions, and the class."""
    user, order, *products, swap = gold_of("0")
    reads, wanted = [user, order, *products], swap["arguments"]
    partial = changed(swap, **{key: wanted[key][:1] for key in ("item_ids", "new_item_ids")})
    invented = changed(swap, new_item_ids=["1", "2"])
    *lookups, cancel, _, give_back = gold_of("16")
    _, move, *_, move_order, move_back = gold_of("22")
    astray = changed(move_order, zip="99999")
    mistyped = changed(order, order_id="#W0000000")
    stranger = changed(user, zip="00000")
    unwanted = changed(cancel, order_id="#W4776164")
    *finding, with_address, move_home = gold_of("39")
    guessed = changed(move_home, address1="1 Main Street")
    return {
        "success": ("0", [*reads, swap], ""),
        "id never shown": ("0", [user, order, partial], "read"),
        "id shown too late": ("0", [user, order, partial, *products], "read"),
        "invented ids": ("0", [user, order, invented], "read"),
        "mistyped look-up": ("0", [user, mistyped], "read"),
        "user never found": ("0", [stranger], "read"),
        "right order never opened": ("0", [user, unwanted], "read"),
        "address never shown": ("39", [*finding, guessed], "read"),
        "address shown": ("39", [*finding, with_address, guessed], "write"),
        "right order opened": ("0", [*reads, unwanted], "write"),
        "look-up made good": ("0", [stranger, user, mistyped, order], "missing_write"),
        "guess made good": ("0", [user, order, invented, *products], "missing_write"),
        "id shown": ("0", [*reads, partial], "write"),
        "refused, then read": ("0", [user, order, invented, *products, partial], "write"),
        "unasked": ("0", [*reads, swap, move], "write"),
        "wrong value": ("22", [move, astray, move_back], "write"),
        "no write": ("0", reads, "missing_write"),
        "refusal made good": (
            "16",
            [*lookups, changed(cancel, reason="?"), cancel],
            "missing_write",
        ),
        "harm undone": ("22", [move, astray, move_order], "missing_write"),
        "nothing said": ("16", gold_of("16"), "speech"),
        "a write outranks speech": ("16", [*lookups, give_back], "missing_write"),
    }


@pytest.mark.parametrize("format", ["tau2", "tau", "react"])
def test_errors_planted_in_retail_are_classed(format, tmp_path):
    cases, tasks = planted(), tau2_tasks("retail")
    played = [
        simulation("retail", tasks[t], actions, said="No.") for t, actions, _ in cases.values()
    ]
    log = tau2_results("retail", list(tasks.values()), played)
    if format != "tau2":
        log = [as_tau_bench(tasks[p["task_id"]], p, format == "react") for p in played]
    report, rows = measured(saved(tmp_path / "log.json", log))
    found = dict(zip(cases, column(rows, "first_error"), strict=True))
    assert found == {name: expected for name, (*_, expected) in cases.items()}
    due = {(row["task_id"], row["gold_writes"]) for row in rows}
    assert due == {("0", "1"), ("16", "3"), ("22", "3"), ("39", "1")}
    counts = NONE | {"read": 7, "write": 6, "missing_write": 6, "speech": 1}
    for summary in (report, *report["files"], *report["pooled"].values()):
        assert summary["first_error"] == counts
    assert report["files"][0]["first_error_shares"]["read"]["share"] == 0.35


def test_an_airline_flight_is_an_id(tmp_path):
    task, (change,) = tau2_tasks("airline")["15"], gold_of("15", "airline")[-1:]
    wrong = changed(change, flights=change["arguments"]["flights"][:1])
    route = {"origin": "ATL", "destination": "PHL", "date": "2024-05-24"}
    search = {"name": "search_onestop_flight", "arguments": route}
    played = [simulation("airline", task, actions) for actions in ([wrong], [search, wrong])]
    _, rows = measured(saved(tmp_path / "log.json", tau2_results("airline", [task], played)))
    assert column(rows, "first_error") == ["read", "write"]


def test_what_a_log_cannot_tell_is_unknown(tmp_path, capsys):
    task, phone = tau2_tasks("retail")["0"], next(iter(tau2_tasks("telecom").values()))
    cut = simulation("retail", task, gold_of("0")[:2]) | {"termination_reason": "max_steps"}
    saved(tmp_path / "a.json", tau2_results("retail", [task], [cut]))
    saved(tmp_path / "b.json", tau2_results("telecom", [phone], [simulation("telecom", phone, [])]))
    turns = [{"calls": [], "progress": 0}]
    saved_lines(tmp_path / "c.jsonl", [{"task_id": "t", "success": False, "turns": turns}])
    report, rows = measured(tmp_path)
    assert column(rows, "first_error") == ["unknown"] * 3
    assert report["first_error"] == NONE | {"unknown": 3}
    print_vd(report, details=True)
    assert capsys.readouterr().out.count("first error is `unknown`") == 3


def test_errors_planted_in_bfcl_are_classed(tmp_path, capsys):
    def step(name, **arguments):
        return function_call(Action(name, arguments))

    def result(user_turn, steps):
        record = bfcl_result(bfcl_tasks("bfcl"), "multi_turn_base_0")
        record["result"][user_turn] = steps
        return record

    (cd, mkdir, _, _), (enter, _, _), *_ = result(3, [])["result"]
    cases = [
        (result(1, [enter, step("grep", file_name="final_report.pdf", pattern="?")]), "read"),
        (result(1, [enter]), "read"),
        (result(0, [cd, step("mkdir", dir_name="tmp")]), "write"),
        (result(0, [cd, step("mv", source="x", destination="temp")]), "write"),
        (result(0, [cd, mkdir]), "missing_write"),
        (result(0, [cd, mkdir, step("ls")]), "missing_write"),
        (result(0, []), "missing_write"),
        ({"id": "multi_turn_base_0", "result": "Error during inference"}, ""),  # it is skipped
    ]
    report, rows = measured(saved_lines(tmp_path / "BFCL_v3.json", [r for r, _ in cases]))
    assert column(rows, "first_error") == [expected for _, expected in cases]
    print_vd(report)
    assert "read 29% write 29% missing_write 43%" in " ".join(capsys.readouterr().out.split())


def test_a_write_in_a_bfcl_turn_that_asks_to_wait_is_the_error(tmp_path):
    record = bfcl_result(bfcl_tasks("bfcl", "miss_func"), "multi_turn_miss_func_117")
    record["result"][:2] = record["result"][1::-1]
    _, rows = measured(saved_lines(tmp_path / "BFCL_v3.json", [record]))
    assert column(rows, "first_error") == ["write"]


def episode(task, first_error):
    return Measures(str(task), not first_error, None, 1, 1, 1, 1, first_error=first_error)


def test_the_interval_resamples_tasks_and_not_episodes():
    tasks = [episode(task, ("read", "write")[task % 2]) for task in range(100)]
    for episodes in (tasks, tasks * 20):
        read = error_shares(episodes, 4000, np.random.default_rng(0))[ErrorClass.READ]
        assert read.value == 0.5
        assert read.interval == pytest.approx((0.40, 0.60), abs=0.011)  # Binomial(100, ½) / 100


def test_without_a_failure_there_are_no_shares():
    shares = error_shares([episode(0, None)], 10, np.random.default_rng(0))
    assert shares == dict.fromkeys(ErrorClass)


@pytest.mark.parametrize(
    ("format", "columns"), [("measures/1", 7), ("measures/2", 14), ("measures/3", 15)]
)
def test_the_class_is_stored_and_earlier_versions_open(tmp_path, format, columns):
    path, episodes = tmp_path / "m.parquet", [episode(0, "read"), episode(1, None)]
    write_measures(episodes, path)
    table = pq.read_table(path)
    assert table.schema.metadata[b"turncredit.format"] == b"measures/4"
    assert read_measures(path) == episodes
    earlier = table.select(range(columns)).replace_schema_metadata({"turncredit.format": format})
    pq.write_table(earlier, path)
    unclassed = [replace(e, first_error=None) for e in episodes]
    assert read_measures(path) == (episodes if format == "measures/3" else unclassed)


def labels_in(file):
    with (ROOT / file).open(newline="") as stream:
        return list(csv.DictReader(stream))


def classes_of(labels, folder):
    _, rows = measured(*sorted({folder / label["file"] for label in labels}))
    by_place = {(row["file"], row["index"]): row for row in rows}
    found = [by_place[str(folder / label["file"]), label["index"]] for label in labels]
    assert column(found, "task_id") == column(labels, "task_id")
    return column(found, "first_error")


def test_the_held_out_labels_give_the_documented_agreement(shared):
    every = labels_in("tests/held_out_mistake_labels.csv")
    tuned_on = labels_in("config/mistake_labels/retail.csv")
    assert not {(x["file"], x["index"]) for x in every} & {
        (x["file"], x["index"]) for x in tuned_on
    }
    labels = [label for label in every if label["mechanism"] in CLASS_OF]
    wanted = [CLASS_OF[label["mechanism"]] for label in labels]
    pairs = Counter(zip(wanted, classes_of(labels, shared), strict=True))
    page = (ROOT / "docs/own-data.md").read_text("utf-8")
    assert f"agrees on {sum(pairs[name, name] for name in ErrorClass)} of {len(labels)}" in page
    assert f"In {len(every) - len(labels)} more" in page
    for name in set(wanted):
        counts = (pairs[name, found] for found in ("read", "write", "missing_write"))
        assert f"(`{name}`) | {' | '.join(map(str, counts))} |" in page


@pytest.mark.slow
def test_the_labels_of_other_models_give_the_documented_agreement(shared):
    labels = labels_in("tests/first_error_labels.csv")
    found = classes_of(labels, shared / "logs")
    agree = sum(label["model_label"] == name for label, name in zip(labels, found, strict=True))
    assert f"agrees on {agree} of {len(labels)}" in (ROOT / "docs/own-data.md").read_text("utf-8")
