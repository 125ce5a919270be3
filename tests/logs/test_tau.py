"""τ²-bench's and τ-bench's logs, against the official evaluators' verdicts on the same episodes."""

import copy
import csv
import gzip
import json

import pytest
from made_logs import (
    as_tau_bench,
    column,
    measured,
    printed,
    saved,
    saved_lines,
    simulation,
    tau2_results,
    tau2_tasks,
)

from turncredit.errors import InputError
from turncredit.logs.faults import RESULT_DIFFERS, UNANSWERED
from turncredit.logs.tau.replay import JUDGED
from turncredit.logs.tau.tasks import WRONG_ID

FIGURES = ("task_id", "success", "state_match", "support", "k", "calls", "tools", "ancestors")


def figures(rows):
    return [[row[name] for name in FIGURES] for row in rows]


@pytest.fixture
def run():
    """Two that pass, one without its last write, and one that leaves out what it must say."""
    tasks = [tau2_tasks("retail")[task_id] for task_id in ("0", "16", "22", "24")]
    played = [
        simulation("retail", tasks[0]),
        simulation("retail", tasks[1]),
        simulation("retail", tasks[2], tasks[2]["evaluation_criteria"]["actions"][:-1]),
        simulation("retail", tasks[3], said="No."),
    ]
    return tau2_results("retail", tasks, played)


@pytest.fixture
def clean(run, tmp_path):
    return figures(measured(saved(tmp_path / "clean.json", run))[1])


def test_verdicts_are_the_official_ones(run, tmp_path):
    report, rows = measured(saved(tmp_path / "log.json", run))
    assert column(rows, "success") == column(rows, "logged_success") == ["1", "1", "0", "0"]
    assert column(rows, "state_match") == ["1", "1", "0", "1"]
    assert (rows[0]["k"], rows[0]["calls"], rows[0]["progress"]) == ("1", "5", "5:+1")
    assert float(rows[1]["k"]) > 2
    (pool,) = report["pooled"].values()
    assert pool["verdicts"] == pool["state_verdicts"] == {"logged": 4, "agree": 4}
    assert (pool["idle_tasks"], pool["no_progress_causes"]) == (1, {"the task needs no change": 1})
    assert (report["files"][0]["policy"], pool["remarks"].keys() - {JUDGED}) == ("a model", set())


@pytest.mark.parametrize(
    "encode",
    [
        lambda run: b"\xef\xbb\xbf" + json.dumps(run, indent=2).replace("\n", "\r\n\r\n").encode(),
        lambda run: json.dumps(run).encode("utf-16"),
        lambda run: gzip.compress(json.dumps(run).encode()),
        lambda run: json.dumps(run | {"cost": float("nan")}, sort_keys=True).encode(),
        lambda run: json.dumps(run["simulations"]).encode(),
        lambda run: json.dumps(run | {"info": None, "tasks": None}).encode(),
    ],
    ids=["bom_crlf", "utf16", "gzip", "sorted_nan", "bare_simulations", "no_header"],
)
def test_the_same_run_saved_otherwise_reads_the_same(run, clean, tmp_path, encode):
    (tmp_path / "log.txt").write_bytes(encode(run))
    assert figures(measured(tmp_path / "log.txt")[1]) == clean


def test_the_folder_format_and_voice_ticks_read_the_same(run, clean, tmp_path):
    for number, played in enumerate(run.pop("simulations")):
        ticks = []
        for message in played.pop("messages"):
            if message["role"] == "tool":
                ticks[-1]["agent_tool_results"] = [message]
            elif message["tool_calls"]:
                ticks.append({"agent_tool_calls": message["tool_calls"]})
            elif message["role"] == "assistant":
                ticks += [{"agent_chunk": {"content": letter}} for letter in message["content"]]
        saved(tmp_path / f"run/simulations/{number}.json", played | {"ticks": ticks})
    saved(tmp_path / "run/results.json", run | {"simulation_index": [{}] * 5})
    for path in (tmp_path / "run", tmp_path / "run/results.json"):
        report, rows = measured(path)
        assert figures(rows) == clean
        assert report["files"][0]["notes"] == ["simulations/ lacks 1 episode that the index lists."]


def test_wrong_task_ids_are_recovered_from_the_checks(run, clean, tmp_path):
    ids = [played["task_id"] for played in run["simulations"]]
    for played, wrong in zip(run["simulations"], [*ids[1:], "nothing"], strict=True):
        played["task_id"] = wrong
    report, rows = measured(saved(tmp_path / "log.json", run))
    assert figures(rows) == clean
    assert report["files"][0]["remarks"][WRONG_ID] == 4


def test_episodes_are_graded_against_the_tasks_in_the_log(tmp_path):
    tasks = tau2_tasks("retail")
    task = tasks["1"] | {"id": "16"}
    played = simulation("retail", task)
    played["reward_info"]["action_checks"] = None
    _, (row,) = measured(saved(tmp_path / "log.json", tau2_results("retail", [task], [played])))
    assert row["success"] == "1"


def test_faults_are_counted_and_leave_the_other_episodes_alone(run, clean, tmp_path):
    def altered(**changes):
        return copy.deepcopy(run["simulations"][0]) | {"id": None} | changes

    differing, unknown, endless = altered(), altered(), altered()
    differing["messages"][2]["content"] = "Error: 503"
    unknown["messages"][1]["tool_calls"][0]["name"] = "__import__"
    endless["messages"][1]["tool_calls"][0] |= {
        "name": "calculate",
        "arguments": {"expression": "9**9**9**9"},
    }
    cut = altered(termination_reason="max_steps", messages=altered()["messages"][:-2])
    limited = altered(termination_reason="max_steps")
    bad = [
        None,
        altered(messages=7),
        altered(messages=None),
        altered(messages=[{"role": "asistant"}, *altered()["messages"]]),
        altered(task_id="?", reward_info=None),
    ]
    crashed = altered(termination_reason="infrastructure_error")
    run["simulations"] += [differing, unknown, endless, cut, limited, *bad, crashed]
    report, rows = measured(saved(tmp_path / "log.json", run))
    assert figures(rows[:4]) == clean
    assert (report["episodes"], report["skipped"]) == (9, 6)
    assert len(set(column(rows[9:], "skipped"))) == 6
    assert RESULT_DIFFERS in rows[4]["remarks"]
    assert "lacks: __import__" in rows[5]["remarks"]
    assert column(rows[4:9], "success") == ["1", "1", "1", "0", "0"]
    assert (rows[7]["calls"], rows[8]["state_match"]) == ("4", "1")  # an unanswered call never ran


@pytest.mark.parametrize("solo", [False, True])
def test_telecom_counts_the_phones_calls_whoever_makes_them(tmp_path, solo):
    task = next(
        task
        for task in tau2_tasks("telecom").values()
        if [a["requestor"] for a in task["evaluation_criteria"]["actions"]] == ["user", "user"]
    )
    actions = task["evaluation_criteria"]["actions"]
    played = [simulation("telecom", task, done, solo) for done in (actions, actions[:1])]
    log = saved(tmp_path / "log.json", tau2_results("telecom-workflow", [task], played))
    report, rows = measured(log)
    assert column(rows, "success") == column(rows, "logged_success") == ["1", "0"]
    assert column(rows, "calls") == ["2", "1"]
    assert (report["files"][0]["remarks"], float(rows[0]["k"]) >= 1) == ({}, True)


def test_the_official_verdict_keeps_its_sensitivity_to_order(tmp_path):
    task = tau2_tasks("airline")["14"]
    swapped = copy.deepcopy(task["evaluation_criteria"]["actions"])
    swapped[-1]["arguments"]["payment_methods"].reverse()
    played = [simulation("airline", task), simulation("airline", task, swapped)]
    report, rows = measured(saved(tmp_path / "log.json", tau2_results("airline", [task], played)))
    assert column(rows, "state_match") == column(rows, "logged_success") == ["1", "0"]
    assert report["files"][0]["remarks"][JUDGED] == 2


@pytest.mark.parametrize(("domain", "floor"), [("retail", 11), ("airline", 20)])
def test_the_floor_of_an_agent_that_does_nothing_is_reported(tmp_path, domain, floor):
    tasks = tau2_tasks(domain)
    talk = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "No."}]
    idle = [{"task_id": i, "messages": talk} for i in tasks]
    report, rows = measured(
        saved(tmp_path / "a.json", tau2_results(domain, [*tasks.values()], idle))
    )
    assert report["files"][0]["idle_tasks"] == column(rows, "state_match").count("1") == floor
    assert report["k_median"] is report["vd"] is None


def test_another_environments_refusals_and_data_are_respected(run, tmp_path):
    refused = copy.deepcopy(run["simulations"][0])
    refused["messages"][-2]["content"] = "Error: 503"
    elsewhere = json.loads(json.dumps(run).replace("#W2378156", "#W0000000"))
    _, (row,) = measured(saved(tmp_path / "a.json", run | {"simulations": [refused]}))
    assert (row["state_match"], row["accepted_writes"]) == ("0", "0")
    assert "other data" in measured(saved(tmp_path / "b.json", elsewhere))[1][0]["skipped"]


@pytest.mark.parametrize("name", ["banking_knowledge", "retail_boats", "my-retail", "telecom2"])
@pytest.mark.parametrize(
    "header",
    [
        lambda name: {"info": {"environment_info": {"domain_name": name}}},
        lambda name: {"info": None, "domain": name},
        lambda name: {"info": {"domain": name}},
        lambda name: {"info": {}, "config": {"domain_name": name}},
    ],
)
def test_a_domain_that_cannot_be_replayed_is_refused_by_name(run, tmp_path, name, header):
    with pytest.raises(InputError, match=f"'{name}' cannot be replayed"):
        measured(saved(tmp_path / "log.json", run | header(name)))


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize("gold", [[], [{"name": "search_boats", "arguments": {}}]])
def test_a_fork_that_keeps_the_domains_name_is_told_by_its_tools(run, clean, tmp_path, bare, gold):
    messages = [
        {"role": "user", "content": "Hi."},
        {"role": "assistant", "tool_calls": [{"name": "search_boats"}]},
        {"role": "tool", "content": "[1]"},
    ]
    checks = {"action_checks": [{"action": a} for a in gold], "info": {"action": "No actions"}}
    run["simulations"].append({"task_id": "boat", "messages": messages, "reward_info": checks})
    _, rows = measured(saved(tmp_path / "log.json", run["simulations"] if bare else run))
    assert figures(rows[:4]) == clean
    assert "search_boats" in rows[4]["skipped"]


def test_a_file_named_for_another_domain_is_remarked(run, tmp_path):
    report, _ = measured(saved(tmp_path / "gpt_airline.json", run))
    assert "its name says airline, but its episodes are of retail" in printed(report)
    assert report["files"][0]["release"].endswith("tau2 26.3")


@pytest.mark.parametrize("key", ["result", "simulation"])
def test_simulations_inside_rollouts_are_graded_against_their_own_tasks(run, clean, tmp_path, key):
    records = []
    for task, played in zip(run["tasks"], run["simulations"], strict=True):
        # Nothing but the rollout's own copy can tell which task this is.
        inner = played | {
            "task_id": "x",
            "reward_info": {"reward": played["reward_info"]["reward"]},
        }
        records.append({"id": "r", "config": {"domain": "retail"}, "task": task | {"id": "x"}})
        records[-1] |= {key: inner, "reward": 0.5, "messages": []}
    records += [records[0] | {"config": {"domain": "retail_boats"}}, records[0] | {key: None}]
    report, rows = measured(saved_lines(tmp_path / "rollouts.jsonl", records))
    assert [row[1:] for row in figures(rows[:4])] == [row[1:] for row in clean]
    assert report["pooled"]["tau2_retail"]["verdicts"] == {"logged": 4, "agree": 4}
    assert ("'retail_boats'" in rows[4]["skipped"], report["skipped"]) == (True, 2)


def test_an_episode_that_the_model_never_answered_is_skipped(run, tmp_path):
    greeting, asked = {"role": "assistant", "content": "Hi!"}, {"role": "user", "content": "Help."}
    silent = [[asked], [asked, {"role": "assistant", "content": " "}], [greeting, asked]]
    played = run["simulations"][0]
    run["simulations"] = [played, *(played | {"messages": messages} for messages in silent)]
    original = as_tau_bench(run["tasks"][0], played)
    records = [original, *(original | {"traj": messages} for messages in silent[:2])]
    report, _ = measured(saved(tmp_path / "a.json", run), saved(tmp_path / "b.json", records))
    assert [(file["episodes"], file["skipped_causes"]) for file in report["files"]] == [
        (1, {UNANSWERED: 3}),
        (1, {UNANSWERED: 2}),
    ]


@pytest.mark.parametrize("react", [False, True])
def test_tau_bench_gives_the_same_figures(run, clean, tmp_path, react):
    pairs = zip(run["tasks"], run["simulations"], strict=True)
    report, rows = measured(
        saved(tmp_path / "a.json", [as_tau_bench(*p, react) for p in pairs][:3])
    )
    assert figures(rows) == clean[:3]
    assert report["pooled"]["tau_retail"]["verdicts"] == {"logged": 3, "agree": 3}


def test_a_tool_that_the_model_invents_is_no_sign_of_a_fork(run, tmp_path):
    record = as_tau_bench(run["tasks"][0], run["simulations"][0])
    call = {"function": {"name": "ask_for_ids", "arguments": "{}"}}
    record["traj"][2:] = [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": "Unknown action ask_for_ids"},
    ]
    _, rows = measured(saved(tmp_path / "a.json", [record]))
    assert (column(rows, "skipped"), column(rows, "success")) == ([""], ["0"])


def test_tau_benchs_oddities_are_read_or_counted(run, tmp_path):
    passing = as_tau_bench(run["tasks"][0], run["simulations"][0])
    task = tau2_tasks("airline")["14"]
    records = [
        passing | {"reward": 0.83},
        passing | {"reward": 0.0, "info": passing["info"] | {"reward_info": None}},
        {"task_id": 3, "reward": 0.0, "info": {"error": "timeout"}, "traj": []},
        as_tau_bench(task, simulation("airline", task)),
    ]
    report, rows = measured(saved_lines(tmp_path / "log.jsonl", records))
    assert column(rows, "success") == column(rows, "logged_success") == ["1", "0", "", "1"]
    assert [(f["domain"], f["episodes"], f["skipped"]) for f in report["files"]] == [
        ("tau_retail", 2, 1),
        ("tau_airline", 1, 0),
    ]
    assert report["vd"] is None  # two domains are never pooled


@pytest.mark.slow
def test_public_logs_equal_a_separate_implementation(shared):
    report, rows = measured(shared / "logs/tau2", shared / "logs/tau1")
    ours = {(row["file"].rpartition("/")[2], row["index"]): row for row in rows}
    with (shared / "logs/expected_tau2.csv").open() as stream:
        expected = list(csv.DictReader(stream))
    assert (len(expected), report["skipped"]) == (259, 0)
    for row in expected:
        for name in ("support", "training_support", "k", "calls", "tools", "state_match"):
            found = ours[row["file"], row["index"]][name]
            assert float(found or -1) == pytest.approx(float(row[name] or -1), abs=1e-3)
    for file in report["files"]:
        assert file["verdicts"]["agree"] == file["episodes"]


@pytest.mark.parametrize(
    ("installed", "logged", "said", "success"),
    [
        ("2", ["12 kinds"], "There are 12 kinds.", "1"),
        ("2", ["12 kinds"], "There are 10.", "0"),
        ("2", [], "Done.", "1"),
        ("0", ["12 kinds"], "Done.", "0"),
    ],
)
def test_an_episode_is_graded_on_the_phrases_that_its_log_checked(
    tmp_path, installed, logged, said, success
):
    """The installed task 2 asks for "10", and task 0 for nothing."""
    task = tau2_tasks("retail")[installed]
    task["evaluation_criteria"] |= {
        "communicate_info": logged,
        "reward_basis": ["DB", "COMMUNICATE"],
    }
    played = simulation("retail", task, said=said)
    played["reward_info"]["reward_basis"] = ["DB", "COMMUNICATE"]
    if not logged:
        played["reward_info"]["info"]["communicate"] = {"note": "No communicate_info to evaluate"}
    _, (row,) = measured(saved(tmp_path / "a.json", [played]))
    assert (row["success"], row["logged_success"]) == (success, success)
