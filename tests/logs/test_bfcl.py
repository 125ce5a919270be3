"""BFCL's result and score files."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_logs import (
    bfcl_result,
    bfcl_scores,
    bfcl_tasks,
    column,
    function_call,
    measured,
    printed,
    saved_lines,
)

from turncredit.benchmarks.catalogue import pinned_wheel
from turncredit.benchmarks.interface import Action
from turncredit.errors import InputError
from turncredit.logs.bfcl.calls import calls_in
from turncredit.logs.faults import UNANSWERED


def as_json(action, key="arguments"):
    return json.dumps({"name": action.name, key: action.arguments})


def as_python(action):
    return f"{action.name}({', '.join(f'{k}={v!r}' for k, v in action.arguments.items())})"


SYNTAXES = {
    "function_calling": lambda actions: [function_call(a)[0] for a in actions],
    "decoded_arguments": lambda actions: [{a.name: a.arguments} for a in actions],
    "json_list": lambda actions: f"[{', '.join(map(as_json, actions))}]",
    "llama": lambda actions: (
        "<|python_tag|>" + "; ".join(as_json(a, "parameters") for a in actions)
    ),
    "tags": lambda actions: (
        "<think>x</think>" + "".join(f"<tool_call>\n{as_json(a)}\n</tool_call>" for a in actions)
    ),
    "cohere": lambda actions: [{"tool_name": a.name, "parameters": a.arguments} for a in actions],
    "phi": lambda actions: f"<|tool_call|>[{', '.join(map(as_json, actions))}]<|/tool_call|>",
    "python": lambda actions: f"[{', '.join(map(as_python, actions))}]",
    "fenced_python": lambda actions: f"```python\n{', '.join(map(as_python, actions))}\n```",
}
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text("ab '\"(),;[]\\\né`")
    | st.sampled_from(["note (draft)", "```json", "<|eot|>", "</think>"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("xy"), inner, max_size=2),
    max_leaves=5,
)
actions = st.builds(
    Action, st.sampled_from(["cd", "echo"]), st.dictionaries(st.sampled_from(["a", "name"]), values)
)


@pytest.mark.parametrize("syntax", SYNTAXES)
@given(st.lists(actions, min_size=1, max_size=3))
def test_calls_arrive_unchanged_in_every_syntax(syntax, written):
    assert calls_in(SYNTAXES[syntax](written)) == written


@given(st.text() | values)
def test_no_response_makes_the_decoder_fail(response):
    assert all(isinstance(action.arguments, dict) for action in calls_in(response))


@pytest.mark.parametrize(
    "text", ["I moved it.", "", "[]", "42", '{"answer": 3}', "[f(x=9**9**9**9)]", "[" * 10**5]
)
def test_talk_holds_no_call(text):
    assert calls_in(text) == []


@pytest.mark.parametrize(("package", "other"), [("bfcl", "v4"), ("bfcl_v4", "v3")])
def test_the_release_is_told_from_the_content_whatever_the_name(tmp_path, package, other):
    v3, v4 = bfcl_tasks("bfcl"), bfcl_tasks("bfcl_v4")
    changed = [i for i in v3.tasks if len(v3.gold(i)) != len(v4.gold(i)) and "154" not in i]
    results = [bfcl_result(bfcl_tasks(package), task_id) for task_id in changed]
    report, rows = measured(saved_lines(tmp_path / f"{other}.json", results))
    assert list(report["pooled"]) == ["bfcl_v3" if other == "v4" else "bfcl_v4"]
    assert set(column(rows, "success")) == {"1"}
    release = f"bfcl_eval {pinned_wheel(package).version}"
    assert report["files"][0]["release"].replace("-", "_") == release
    assert pinned_wheel(package).version in printed(report)
    assert f"WARNING: its name says {other.upper()}, but its content fits" in printed(report)


def test_a_name_that_outweighs_the_content_is_refused_and_another_category_is_remarked(tmp_path):
    v3 = bfcl_tasks("bfcl")
    ids = [i for i in v3.tasks if len(v3.gold(i)) != len(bfcl_tasks("bfcl_v4").gold(i))]
    results = [bfcl_result(v3, ids[0])]
    with pytest.raises(InputError, match="another revision of BFCL than the installed"):
        measured(saved_lines(tmp_path / "BFCL_v4_multi_turn_base.json", results))
    report, _ = measured(saved_lines(tmp_path / "BFCL_v3_multi_turn_miss_func.json", results))
    assert "its name says miss_func, but its tasks are of base" in printed(report)
    report, _ = measured(saved_lines(tmp_path / "BFCL_v3_multi_turn_base.json", results))
    assert "WARNING" not in printed(report)


def asked(result, wording=lambda text: text):
    """The result with an inference log of its task's questions in V3, as `wording` logs them."""
    questions = bfcl_tasks("bfcl").tasks[result["id"]]["question"]
    queries = ([m | {"content": wording(m["content"])} for m in turn] for turn in questions)
    return result | {"inference_log": [{"begin_of_turn_query": query} for query in queries]}


def test_a_file_of_another_revision_keeps_only_the_episodes_that_its_scores_bear_out(tmp_path):
    tasks = bfcl_tasks("bfcl")
    results = [bfcl_result(tasks, f"multi_turn_base_{n}") for n in range(5)]
    # That revision's tasks 1 and 2 wanted something else. It passed 1, and so does not list it.
    for changed in results[1:4]:
        changed["result"][0] = ["No."]
    heading, *failures = bfcl_scores(results, results[2:4])
    failures[0]["possible_answer"] = [["pwd()"]]
    failures[1]["possible_answer"] = tasks.answers["multi_turn_base_3"]
    results[4] = asked(results[4], lambda text: "Do something else.")
    log = saved_lines(tmp_path / "BFCL_v3_result.json", results)
    saved_lines(tmp_path / "BFCL_v3_score.json", [heading, *failures])
    report, rows = measured(log)
    assert column(rows, "success") == column(rows, "logged_success") == ["1", "", "", "0", ""]
    assert "no score file bears out its replay" in rows[1]["skipped"]
    for row in rows[2], rows[4]:
        assert "its questions or its gold calls are those of another revision" in row["skipped"]
    assert "2 episodes skipped: its questions" in printed(report, details=False)


@pytest.mark.parametrize(
    "revised",
    [
        lambda result: asked(result, lambda text: "Do something else."),
        lambda result: result | {"result": [*result["result"], *[["Done."]] * 3]},
    ],
    ids=["other_words", "more_turns"],
)
def test_a_file_of_another_revision_is_refused_without_its_scores(tmp_path, revised):
    results = [bfcl_result(bfcl_tasks("bfcl"), f"multi_turn_base_{n}") for n in range(3)]
    log = saved_lines(tmp_path / "BFCL_v3.json", [revised(results[0]), *results[1:]])
    with pytest.raises(InputError, match=r"none of its 3 .* another revision .* no score file"):
        measured(log)


def test_questions_that_a_handler_logged_as_blocks_are_no_sign_of_another_revision(tmp_path):
    results = [bfcl_result(bfcl_tasks("bfcl"), f"multi_turn_base_{n}") for n in range(12)]
    logged = [asked(result, lambda text: [{"type": "text", "text": text}]) for result in results]
    assert column(measured(saved_lines(tmp_path / "a.json", logged))[1], "success") == ["1"] * 12


def test_an_outage_is_counted_and_moves_no_figure(tmp_path):
    results = [bfcl_result(bfcl_tasks("bfcl"), f"multi_turn_base_{n}") for n in (1, 3)]
    for result in results:
        result["result"][-1] = ["No."]  # with no success, every episode counts toward C
    error = "Error during inference: 503"
    silent = [error, "Timed out.", None, [], [[], []], [[""], [None]], [[error]], {"error": 503}]
    outage = [{"id": f"multi_turn_base_{20 + n}", "result": r} for n, r in enumerate(silent)]
    clean, _ = measured(saved_lines(tmp_path / "a/v3.json", results))
    report, _ = measured(saved_lines(tmp_path / "b/v3.json", outage + results))
    causes = {"skipped": 8, "skipped_causes": {UNANSWERED: 8}}
    assert report["pooled"]["bfcl_v3"] == clean["pooled"]["bfcl_v3"] | causes


def test_k_is_the_steps_that_change_state_and_nothing_leaks(tmp_path):
    tasks = bfcl_tasks("bfcl")
    result = bfcl_result(tasks, "multi_turn_base_1")
    parallel = [[SYNTAXES["json_list"](gold)] for gold in tasks.gold("multi_turn_base_1")]
    flat = [turn[0] for turn in parallel]
    tweets = bfcl_result(tasks, "multi_turn_base_109")
    records = [result, result | {"result": parallel}, result | {"result": flat}, tweets, tweets]
    _, rows = measured(saved_lines(tmp_path / "v3.json", records))
    assert column(rows, "success") == ["1"] * 5
    assert [(r["k"], r["calls"], r["turns_with_calls"]) for r in rows[:3]] == [
        ("1", "6", "6"),
        ("1", "6", "4"),
        ("1", "6", "4"),
    ]


def test_bad_episodes_fail_or_are_skipped_with_a_cause(tmp_path):
    good = bfcl_result(bfcl_tasks("bfcl"), "multi_turn_base_1")
    marker = tmp_path / "executed"
    hostile = (
        f"[__import__('pathlib').Path({str(marker)!r}).touch(), ls(a=open({str(marker)!r}, 'w'))]"
    )
    records = [
        '{"id": "multi_turn_base_0", "result": [[',
        good,
        good | {"result": "Error during inference: timeout"},
        good | {"result": good["result"][:2]},
        good | {"result": [[hostile, *turn] for turn in good["result"]]},
        good | {"id": "multi_turn_base_999"},
        "not JSON",
    ]
    report, rows = measured(saved_lines(tmp_path / "v3.json", records))
    assert column(rows, "success") == ["", "1", "", "0", "1", "", ""]
    assert report["files"][0]["skipped_causes"] == {
        "its line is not valid JSON": 2,
        UNANSWERED: 1,
        "BFCL V3 has no task of its id": 1,
    }
    assert not marker.exists()


def test_a_handlers_own_decoding_is_trusted_only_for_the_logged_response(tmp_path):
    result = bfcl_result(bfcl_tasks("bfcl"), "multi_turn_base_1")
    result["result"][0][0] = said = "<its own syntax>"
    step = [
        {"role": "assistant", "content": said},
        {"role": "handler_log", "model_response_decoded": ["ls(True)"]},
    ]
    logged = result | {"inference_log": [{"begin_of_turn_query": [], "step_0": step}]}
    edited = logged | {"result": [["Hello."], *result["result"][1:]]}
    _, rows = measured(saved_lines(tmp_path / "v3.json", [logged, result, edited]))
    assert column(rows, "success") == ["1", "0", "0"]


def test_score_files_are_found_by_place_or_content_and_must_fit(tmp_path):
    results = [bfcl_result(bfcl_tasks("bfcl"), f"multi_turn_base_{n}") for n in (1, 2)]
    results[1]["result"][0] = ["No."]
    scores = bfcl_scores(results, results[1:])
    result = saved_lines(tmp_path / "result/m/BFCL_v3_multi_turn_base_result.json", results)
    score = saved_lines(tmp_path / "score/m/BFCL_v3_multi_turn_base_score.json", scores)
    for given_paths in ([result], [tmp_path], [score, result]):
        assert column(measured(*given_paths)[1], "logged_success") == ["1", "0"]
    renamed = score.rename(tmp_path / "other.json")
    assert column(measured(result)[1], "logged_success") == ["", ""]
    assert column(measured(result, renamed)[1], "logged_success") == ["1", "0"]
    with pytest.raises(InputError, match="lists only failures"):
        measured(renamed)

    saved_lines(score, [scores[0], scores[1] | {"model_result_raw": [["Another run."]]}])
    assert column(measured(result)[1], "logged_success") == ["", ""]
    saved_lines(score, scores[:1])
    assert column(measured(result)[1], "logged_success") == ["", ""]
    with pytest.raises(InputError, match="truncated: it lists 0 of its 1 failures"):
        measured(result, score)


@pytest.mark.slow
def test_public_verdicts_equal_the_score_files_but_for_the_leak(shared):
    report, rows = measured(shared / "logs/bfcl")
    assert (len(rows), report["skipped"]) == (800, 0)
    differing = [row["task_id"] for row in rows if row["success"] != row["logged_success"]]
    assert differing == ["multi_turn_base_109", "multi_turn_miss_func_109"]
