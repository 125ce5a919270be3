"""Trainers' dumps of messages, and the two meanings of a turn's score."""

import json
from itertools import accumulate

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checkout import Checkout
from made_logs import column, measured, printed, saved, saved_lines

from turncredit.errors import InputError
from turncredit.logs.faults import UNANSWERED

# What each turn added. Every turn but the last makes one call, so k is 1, 2, 2 and none.
GAINS = [[0, 0, 0, 1, 0], [0, 0.5, 0.5, 0, 0], [0.5, 0, 0, 0, 0.5, 0], [0, 0]]
FIGURES = [("1", "4", "1"), ("2", "4", "1"), ("2", "5", "1"), ("", "1", "0")]


def openai_call(name):
    call = {"id": "c", "type": "function", "function": {"name": name, "arguments": "{}"}}
    return {"content": None, "tool_calls": [call]}


def rollout(task, gains, call=openai_call, replier="tool"):
    messages = [{"role": "system", "content": "Help."}, {"role": "user", "content": f"Do {task}."}]
    for turn in range(len(gains) - 1):
        reply = {"role": replier, "content": "ok"}
        messages += [{"role": "assistant", **call(f"tool{turn}")}, reply]
    messages.append({"role": "assistant", "content": "Done."})
    return {"task_id": str(task), "messages": messages, "reward": float(sum(gains))}


def scored(task, gains, **style):
    return rollout(task, gains, **style) | {"turn_scores": [float(gain) for gain in gains]}


def on_messages(task, gains, role, key):
    record = rollout(task, gains)
    for message, gain in zip((m for m in record["messages"] if m["role"] == role), gains):  # noqa: B905
        message[key] = float(gain)
    return record


def split(task, gains):
    messages = rollout(task, gains)["messages"]
    scores = {"reward": float(sum(gains)), "step_rewards": gains[:-1]}
    return {"example_id": task, "prompt": messages[:2], "completion": messages[2:], **scores}


def tagged(name):
    return {"content": f'<think><tool_call>{{"name": "no"}}</think><tool_call>{{"name": "{name}"}}'}


def as_turns(task, scores, success=True):
    turns = [{"calls": [{"name": "tool"}], "progress": score} for score in scores]
    return {"task_id": task, "success": success, "turns": turns}


def dump(path, layout=scored):
    records = [layout(task, gains) for task, gains in enumerate(GAINS)]
    if path.suffix != ".parquet":
        return saved_lines(path, records)
    pq.write_table(pa.Table.from_pylist(records), path, row_group_size=3)
    return path


def figures(rows):
    return [(row["k"], row["calls"], row["success"]) for row in rows]


LAYOUTS = {
    "list": scored,
    "running_totals": lambda t, g: rollout(t, g) | {"progress": [*map(float, accumulate(g))]},
    "on_the_agents": lambda t, g: on_messages(t, g, "assistant", "score"),
    "on_the_replies": lambda t, g: on_messages(t, g, "tool", "reward"),
    "prompt_and_completion": split,
    "messages_as_text": lambda t, g: (r := scored(t, g)) | {"messages": json.dumps(r["messages"])},
    "calls_as_text": lambda t, g: scored(
        t, g, call=lambda n: {"tool_calls": [f'{{"name": "{n}"}}']}
    ),
    "tags": lambda t, g: scored(t, g, call=tagged, replier="user"),
    "tags_without_json": lambda t, g: scored(
        t, g, call=lambda n: {"content": f"<tool_call>{n}\n</tool_call>"}, replier="user"
    ),
    "observations": lambda t, g: scored(t, g, call=lambda n: {"content": n}, replier="observation"),
    "camel_case": lambda t, g: scored(
        t, g, call=lambda n: {"toolCalls": [{"name": n}]}, replier="user"
    ),
    "beside_turns": lambda t, g: scored(t, g) | {"turns": [{"tokens": 7}]},
    "own_syntax": lambda t, g: scored(t, g, call=lambda name: {"content": f"{name}()"}),
    "trainers_own_keys": lambda t, g: scored(t, g) | {"info": {"a": 1}, "termination_reason": "a"},
}


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_figures(tmp_path, layout, suffix):
    report, rows = measured(dump(tmp_path / f"a.{suffix}", LAYOUTS[layout]))
    assert (figures(rows), report["vd"]) == (FIGURES, 0.5)
    assert column(rows, "task_id") == ["0", "1", "2", "3"]
    assert "WARNING" not in printed(report)


def test_without_scores_it_gives_c_and_bounds_and_says_what_to_add(tmp_path):
    def parallel(name):
        return {"tool_calls": [{"name": f"{name}{n}"} for n in range(3)]}

    report, _ = measured(dump(tmp_path / "a.jsonl", lambda t, g: rollout(t, g, parallel)))
    pool = report["pooled"]["custom"]
    assert (pool["calls"], pool["vd_bounds"]) == (12, (1 / 12, 5 / 12))
    assert pool["vd"] is pool["ancestors"] is pool["chain_completion"] is None
    assert "0.0833-0.417" in printed(report)
    assert "give each episode `turn_scores`" in printed(report)
    report, _ = measured(saved_lines(tmp_path / "b.jsonl", [as_turns("a", [None] * 4)]))
    assert report["pooled"]["custom"]["vd_bounds"] == (0.25, 1)


@pytest.mark.parametrize(
    ("kind", "other", "layout"),
    [
        ("per_turn", "cumulative", lambda t, g: as_turns(t, g, sum(g) == 1)),
        ("per_turn", "cumulative", lambda t, g: rollout(t, g) | {"progress": g}),
        ("cumulative", "per_turn", lambda t, g: rollout(t, g) | {"turn_scores": [*accumulate(g)]}),
    ],
)
def test_scores_of_the_other_kind_are_never_read_unremarked(tmp_path, kind, other, layout):
    log = dump(tmp_path / "a.jsonl", layout)
    with pytest.raises(InputError, match=f"a.jsonl: .* --scores {kind} or"):
        measured(log)
    report, rows = measured(log, scores=kind)
    assert (column(rows, "k"), "WARNING" in printed(report)) == (["1", "2", "2", ""], False)
    assert "in 3 episodes, progress does not end at" in printed(measured(log, scores=other)[0])


def test_failures_without_a_reward_do_not_outvote_the_successes(tmp_path):
    records = [as_turns("a", [0.5, 0.5]), *[as_turns("b", [0, 0.5], False)] * 9]
    with pytest.raises(InputError, match="--scores per_turn or"):
        measured(saved_lines(tmp_path / "a.jsonl", records))


def test_scores_that_fit_the_reward_neither_way_are_refused_until_their_kind_is_given(tmp_path):
    log = dump(tmp_path / "a.jsonl", lambda t, g: scored(t, g) | {"reward": 7, "success": True})
    with pytest.raises(InputError, match=r"no reward bears that out\. .* --scores cumulative or"):
        measured(log)
    report, _ = measured(log, scores="per_turn")
    assert "WARNING: in 4 episodes, progress does not end at" in printed(report)


@pytest.mark.parametrize("rewards", [(0.9, 0.1), (1, -1), (10, 0), (1, 0.5), (1.2, 1)])
def test_success_is_not_guessed_from_a_shaped_reward(tmp_path, rewards):
    def log(verdict_key):
        records = [
            rollout(n, GAINS[n]) | {"reward": rewards[n == 3], verdict_key: n < 3} for n in range(4)
        ]
        return saved_lines(tmp_path / "a.jsonl", records)

    with pytest.raises(InputError, match=r"--success-at 1, .* --field success=KEY"):
        measured(log("is_done"))
    with pytest.raises(InputError, match="--field success=won or --success-at"):
        measured(log("won"))
    for key, reading in [
        ("is_correct", {}),
        ("won", {"fields": {"success": "won"}}),
        ("won", {"success_at": rewards[0]}),
    ]:
        assert column(measured(log(key), **reading)[1], "success") == ["1", "1", "1", "0"]


@pytest.mark.parametrize(
    ("outcome", "cause"),
    [
        ({"solved": False}, "its `solved` is not its reward"),
        ({"info": {"success": 0}}, "--field success=info.success"),
        ({"success": 0.5}, "its `success` is 0.5, and neither true nor false"),
    ],
)
def test_a_doubtful_verdict_is_refused_until_the_user_gives_a_threshold(tmp_path, outcome, cause):
    log = saved_lines(tmp_path / "a.jsonl", [rollout(0, GAINS[0]), rollout(1, GAINS[1]) | outcome])
    with pytest.raises(InputError, match=cause):
        measured(log)
    assert column(measured(log, success_at=1)[1], "success") == ["1", "1"]


def test_a_threshold_is_not_ignored_where_there_is_no_reward(tmp_path):
    log = saved(tmp_path / "a.json", rollout(0, GAINS[0]) | {"reward": None, "success": True})
    with pytest.raises(InputError, match="it has no `reward`"):
        measured(log, success_at=5)


def test_a_key_that_the_user_gives_is_looked_for_in_each_entry(tmp_path):
    runs = [{"chat": rollout(0, gains)["messages"], "paid": sum(gains)} for gains in GAINS]
    fields = {"messages": "runs.chat", "reward": "paid"}
    rows = measured(saved(tmp_path / "a.json", {"runs": runs}), fields=fields)[1]
    assert column(rows, "success") == ["1", "1", "1", "0"]


@pytest.mark.parametrize(
    "layout",
    [
        lambda chats: {f"task{n}": {"messages": chat, "reward": 1} for n, chat in enumerate(chats)},
        lambda chats: {"messages": dict(enumerate(chats)), "reward": {0: 1, 1: 0}},  # as pandas'
        lambda chats: {"messages": chats, "reward": [1, 0]},
    ],
)
def test_it_advises_no_key_that_would_read_one_episode_of_many(tmp_path, layout):
    log = saved(tmp_path / "a.json", layout([rollout(0, gains)["messages"] for gains in GAINS[:2]]))
    with pytest.raises(InputError, match=r"several conversations\. .* one object a line$"):
        measured(log)


def with_parallel_calls(turns, scores):
    calls = [{"role": "assistant", "tool_calls": [{"name": "a"}] * count} for count in turns]
    messages = [*calls, {"role": "assistant", "content": "Done."}]
    return {"task_id": str(turns), "messages": messages, "reward": 1, "paid": scores}


def test_what_a_list_of_scores_is_one_of_comes_from_the_file_or_the_user(tmp_path):
    fields, doubtful = {"turn_scores": "paid"}, with_parallel_calls([2, 1], [0.5, 0.5, 0])
    log = saved_lines(tmp_path / "a.jsonl", [doubtful])
    with pytest.raises(InputError, match=r"--scores-per turn for .* or --scores-per call for"):
        measured(log, fields=fields)
    for unit, k in [("turn", 2), ("call", 1)]:
        assert measured(log, fields=fields, scores_per=unit)[0]["k_median"] == k
    with pytest.raises(InputError, match="no entry for each message with a call"):
        measured(log, fields=fields, scores_per="calling_turn")
    for telling, k in [([0, 0, 1], "1"), ([1, 0], "2")]:  # one for each call, or for each turn
        saved_lines(log, [doubtful, with_parallel_calls([3], telling)])
        assert column(measured(log, fields=fields)[1], "k") == [k, "1"]


def as_steps(layout):
    records = []
    for task, gains in enumerate(GAINS):
        messages = rollout(task, gains)["messages"]
        ends = [n + 1 for n, message in enumerate(messages) if message["role"] == "assistant"]
        for step, end in enumerate(ends):
            reward = float(sum(gains)) if end == ends[-1] else 0.25
            records.append(layout(task, step, messages[:end]) | {"reward": reward})
    return records[::-1]


@pytest.mark.parametrize(
    "layout",
    [
        lambda task, step, seen: {"messages": seen},
        lambda task, step, seen: {"messages": seen, "traj_uid": task, "step": step},
        lambda task, step, seen: {"prompt": seen[:-1], "completion": seen[-1:]},
        lambda task, step, seen: {
            "messages": [
                *seen[:-1],
                seen[-1] | {"content": f"<think>{step}</think>{seen[-1]['content'] or ''}"},
            ]
        },
    ],
)
def test_rows_that_are_steps_are_not_counted_as_episodes(tmp_path, layout):
    log = saved_lines(tmp_path / "a.jsonl", as_steps(layout))
    with pytest.raises(InputError, match=r"seem to be steps .* --rows steps"):
        measured(log)
    found = [(row["calls"], row["success"]) for row in measured(log, rows="steps")[1]]
    assert found[::-1] == [figure[1:] for figure in FIGURES]
    assert measured(log, rows="episodes", success_at=1)[0]["episodes"] == sum(map(len, GAINS))


@pytest.mark.parametrize("rows", [None, "steps"])
@pytest.mark.parametrize("keys", [("trajectory_id", "number"), ("task_id", "turn"), ("a", "b")])
def test_steps_without_their_history_are_refused(tmp_path, rows, keys):
    def alone(task, step, seen):
        return {"messages": seen[-2:], **dict(zip(keys, (task, step), strict=True))}

    with pytest.raises(InputError, match="join them into one row an episode"):
        measured(saved_lines(tmp_path / "a.jsonl", as_steps(alone)), rows=rows)


def test_steps_may_add_several_turns_each(tmp_path):
    asked = [rollout(0, [0, 0, 1])["messages"][1:] * count for count in (1, 2, 3)]
    log = saved_lines(tmp_path / "a.jsonl", [{"messages": each, "reward": 1} for each in asked])
    with pytest.raises(InputError, match="--rows steps"):
        measured(log)
    assert column(measured(log, rows="steps")[1], "calls") == ["6"]


def test_calls_in_a_prompt_may_be_earlier_steps_or_examples(tmp_path):
    seen = rollout(0, GAINS[0])["messages"]
    log = saved(tmp_path / "a.json", {"prompt": seen[:-3], "completion": seen[-3:], "reward": 1})
    with pytest.raises(InputError, match=r"--rows steps\. .* --rows episodes"):
        measured(log)
    for rows, calls in [("steps", "4"), ("episodes", "1")]:
        assert column(measured(log, rows=rows)[1], "calls") == [calls]


def test_repeated_and_cut_rollouts_of_a_task_are_still_episodes(tmp_path):
    whole = rollout(0, GAINS[0]) | {"step": 7}
    records = [whole, whole, whole | {"messages": whole["messages"][:5], "reward": 0, "step": 8}]
    assert measured(saved_lines(tmp_path / "a.jsonl", records))[0]["episodes"] == 3


DRAFT = '<tool_call>{"name": "draft"}</tool_call>'


@pytest.mark.parametrize(
    ("content", "answered", "calls"),
    [
        (f"<think>Either {DRAFT} or {DRAFT}", False, 0),
        (f"<thinking>Either {DRAFT}", True, 0),
        (f"Either {DRAFT} or else", False, 0),  # the template opened the thought
        (f"Either {DRAFT}</think>{DRAFT}", True, 1),
        (f"<think>a</think>{DRAFT}<think>{DRAFT}</think>{DRAFT}<think>{DRAFT}", True, 2),
        ([{"type": "reasoning", "text": DRAFT}, {"type": "text", "text": DRAFT}], True, 1),
        ('<tool_call>{"name": "cut", "argu', False, 0),
        ('<tool_call>{"name": "cut", "argu', True, 0),
        *((f"{tag}{DRAFT}", True, 0) for tag in ("<Reasoning>", "<seed:think>", "[THINK]")),
        (f"[THINK]{DRAFT}[/THINK][Thought] Now. {DRAFT}", True, 1),
        (DRAFT, False, 1),
        (f"{DRAFT}<|im_end|><|endoftext|>", False, 1),
    ],
)
def test_a_call_that_was_only_drafted_does_not_count(tmp_path, content, answered, calls):
    record = rollout(0, [1, 0])
    record["messages"][-1]["content"] = content
    record["messages"] += [{"role": "user", "content": "Go on."}] if answered else []
    assert measured(saved(tmp_path / "a.json", record))[1][0]["calls"] == str(1 + calls)


def test_only_the_agents_calls_count(tmp_path):
    record = rollout(0, [1, 0])
    record["messages"] += [{"role": "user", **openai_call("own")}, {"role": "tool", "content": "a"}]
    text = f"system\nCall like this: {DRAFT}\nuser\nGo.\nassistant\n{DRAFT}"
    log = saved_lines(tmp_path / "a.jsonl", [record, {"messages": text, "reward": 1}])
    assert column(measured(log)[1], "calls") == ["1", "1"]


def test_bad_episodes_are_counted_each_with_its_cause(tmp_path):
    good = scored(0, GAINS[0])
    bad = {
        "has no `reward`": {"messages": good["messages"]},
        "finite number": good | {"reward": float("nan")},
        "one of its scores": good | {"turn_scores": [1e308] * 5},
        "no entry for each turn": good | {"turn_scores": [1]},
        "not a list of numbers": good | {"turn_scores": {"3": 1}},
        "has no `role`": good | {"messages": [{"from": "gpt"}]},
    }
    silent = [[], good["messages"][:2], [{"role": "assistant", "content": ""}]]
    records = [*(good | {"messages": messages} for messages in silent), *bad.values(), good]
    report, rows = measured(saved_lines(tmp_path / "a.jsonl", records))
    assert (report["episodes"], report["vd"]) == (1, 0.25)
    for cause, row in zip([UNANSWERED] * 3 + [*bad], rows[:-1], strict=True):
        assert cause in row["skipped"]
    turns = saved_lines(tmp_path / "b.jsonl", [as_turns("a", [1]), as_turns("b", [])])
    assert column(measured(turns)[1], "skipped") == ["", UNANSWERED]


def test_environments_are_kept_apart_and_a_prompt_stands_in_for_a_task(tmp_path):
    records = [
        scored(task, gains) | {"task_id": None, "data_source": source}
        for source, task in [("shop", 1), ("shop", 1), ("shop", 2), ("sql", 3)]
        for gains in GAINS[:2]
    ]
    report, _ = measured(saved_lines(tmp_path / "a.jsonl", records))
    assert {name: pool["tasks"] for name, pool in report["pooled"].items()} == {"shop": 2, "sql": 1}


def test_the_command_is_told_where_the_fields_are_and_what_the_scores_mean(tmp_path):
    def nested(task, gains):
        info = {"return": float(sum(gains)), "steps": [*map(float, accumulate(gains))]}
        return {"chat": rollout(task, gains)["messages"], "info": info}

    log = dump(tmp_path / "a.parquet", nested)
    fields = {"messages": "chat", "reward": "info.return", "turn_scores": "info.steps"}
    options = [f"--field={name}={key}" for name, key in fields.items()]
    shown = Checkout(tmp_path).turncredit("vd", log.name, *options, "--scores", "cumulative")
    assert shown.splitlines()[2].split()[:6] == ["custom", "4", "3", "2", "4", "0.5"]
    with pytest.raises(InputError, match=r"its keys are chat, info. Give --field messages=chat$"):
        measured(log)
    with pytest.raises(InputError, match=r"no record has `info\.stpes`"):
        measured(log, fields=fields | {"turn_scores": "info.stpes"})
    log.write_bytes(log.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"a\.parquet: not a readable Parquet file"):
        measured(log)
