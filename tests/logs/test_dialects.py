"""The same episodes in each dialect, shaped as their makers' tools write them."""

import gzip
import json
import struct
import zipfile
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from made_logs import column, measured, printed, saved, saved_lines

from turncredit.errors import InputError
from turncredit.logs import json_stream
from turncredit.logs.files import files_read

# An episode is its task, whether it succeeded, and each turn's tools. A last turn only speaks.
EPISODES = [
    ("lamp", True, [["search"], ["stock", "price"], ["buy"]]),
    ("lamp", False, [["search"]]),
    ("desk", True, [["search", "search"]]),
]


def chat(task, turns):
    messages = [{"role": "user", "content": f"Buy a {task}."}]
    for tools in turns:
        calls = [{"type": "function", "function": {"name": t, "arguments": "{}"}} for t in tools]
        messages.append({"role": "assistant", "content": None, "tool_calls": calls})
        messages += [{"role": "tool", "content": "ok"} for _ in tools]
    return [*messages, {"role": "assistant", "content": "Bought."}]


def plain(task, won, turns):
    return {"messages": chat(task, turns), "reward": float(won)}


def blocks(role, key, call, speech):
    def record(task, won, turns):
        messages = [{"role": "user", key: [speech(f"Buy a {task}.")]}]
        for tools in turns:
            messages.append({"role": role, key: list(map(call, tools))})
            messages.append({"role": "user", key: [speech("ok")]})
        return {"messages": [*messages, {"role": role, key: [speech("Bought.")]}], "reward": won}

    return record


def nemo_gym(task, won, turns):
    items = []
    for tools in turns:
        items.append({"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]})
        items.append({"type": "message", "role": "assistant", "content": [{"text": "One moment."}]})
        items += [{"type": "function_call", "name": t, "arguments": "{}"} for t in tools]
        items += [{"type": "function_call_output", "output": "ok"} for _ in tools]
    items.append({"type": "message", "role": "assistant", "content": [{"text": "Bought."}]})
    request = {"input": [{"role": "user", "content": f"Buy a {task}.", "type": "message"}]}
    return {"responses_create_params": request, "response": {"output": items}, "reward": float(won)}


def verl(task, won, turns):
    output, quoted = "", '<tool_call>{"name": "quoted"}</tool_call>'
    for tools in turns:
        output += f"<think>\nPerhaps {quoted}\n</think>\n"
        output += "\n".join(f'<tool_call>\n{{"name": "{t}"}}\n</tool_call>' for t in tools) + "user"
        output += f"\n<tool_response>\n{quoted}\n</tool_response>" * len(tools) + "\nassistant\n"
    prompt = f"user\nBuy a {task}.\nassistant\n"
    return {"input": prompt, "output": f"{output}Bought.", "score": float(won), "step": 3}


def rllm(task, won, turns):
    messages = chat(task, turns)
    ends = [n + 1 for n, message in enumerate(messages) if message["role"] == "assistant"]
    steps = [{"reward": 0.0, "chat_completions": messages[:end]} for end in ends]
    trajectory = {"name": "agent", "reward": 0.9 if won else 0.1, "steps": steps}
    return {"epoch": 0, "task_hash": task, "is_correct": won, "trajectories": [trajectory]}


def art(task, won, turns):
    entries = [
        {"finish_reason": "stop", "message": m} if m["role"] == "assistant" else m
        for m in chat(task, turns)
    ]
    return {"trajectories": [{"reward": float(won), "messages_and_choices": entries}]}


def inspect_sample(task, won, turns):
    example = {"role": "assistant", "source": "input", "tool_calls": [{"function": "shown"}]}
    messages = chat(task, turns)
    for call in (call for message in messages for call in message.get("tool_calls", ())):
        call["function"] = call["function"]["name"]
    scores = {"match": {"value": "C" if won else "P"}}
    return {"id": task, "epoch": 1, "messages": [example, *messages], "scores": scores}


def atif(task, turns, **more):
    steps = [{"source": "user", "message": f"Buy a {task}."}]
    for tools in turns:
        calls = [{"tool_call_id": "c", "function_name": tool} for tool in tools]
        results = {"results": [{"content": "ok"}]}  # one for all the calls, as Terminus logs it
        steps.append(
            {"source": "agent", "message": "", "tool_calls": calls, "observation": results}
        )
    steps.append({"source": "agent", "message": "Bought."})
    numbered = [{"step_id": number, **step} for number, step in enumerate(steps, start=1)]
    return {"schema_version": "ATIF-v1.6", "agent": {"name": "a"}, "steps": numbered, **more}


DIALECTS = {
    "chat": plain,
    "anthropic": blocks(
        "assistant", "content", lambda t: {"type": "tool_use", "name": t}, lambda s: {"text": s}
    ),
    "gemini": blocks(
        "model", "parts", lambda t: {"functionCall": {"name": t}}, lambda s: {"text": s}
    ),
    "prompt_as_messages": lambda task, won, turns: {
        "messages": chat(task, turns)[:1],
        "completion": chat(task, turns)[1:],
        "reward": won,
        "task_id": task,
    },
    "nemo_gym": nemo_gym,
    "verl": verl,
    "rllm": rllm,
    "art": art,
    "inspect_samples": inspect_sample,
    "atif_with_a_reward": lambda task, won, turns: atif(task, turns, reward=float(won)),
}
HEADER = {"version": 2, "status": "success", "eval": {"task": "shop", "model": "lab/model"}}


def assert_counts(report, rows, episodes=EPISODES):
    expected = [
        (int(won), sum(map(len, turns)), len({t for tools in turns for t in tools}), len(turns))
        for _, won, turns in episodes
    ]
    names = "success", "calls", "tools", "turns_with_calls"
    assert [tuple(int(row[name]) for name in names) for row in rows] == expected
    (pool,) = report["pooled"].values()
    assert pool["tasks"] == len({task for task, *_ in episodes})


def lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


WAYS_TO_SAVE = {
    "lines": lambda path, records: path.write_text(lines(records)),
    "sorted": lambda path, records: saved(path, records, indent=2, sort_keys=True),
    "windows": lambda path, records: path.write_text(lines(records), "utf-16", newline="\r\n"),
    "gzip": lambda path, records: path.write_bytes(gzip.compress(lines(records).encode())),
    "parquet": lambda path, records: pq.write_table(pa.Table.from_pylist(records), path),
    "cells_as_text": lambda path, records: saved(
        path,
        [
            {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in r.items()}
            for r in records
        ],
    ),
}


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_gives_the_same_counts_however_it_is_saved(tmp_path, dialect, way):
    records = [DIALECTS[dialect](*episode) for episode in EPISODES]
    WAYS_TO_SAVE[way](tmp_path / "log", records)
    assert_counts(*measured(tmp_path / "log"))


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(sorted(DIALECTS)),
    st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=3), min_size=1, max_size=5),
)
def test_any_episode_is_counted_as_it_was_written(tmp_path, dialect, turns):
    report, rows = measured(saved(tmp_path / "a.json", DIALECTS[dialect]("lamp", True, turns)))
    assert_counts(report, rows, [("lamp", True, turns)])
    calls = sum(map(len, turns))
    (pool,) = report["pooled"].values()
    assert pool["vd_bounds"] == (1 / calls, min(1, (len(turns) + 1) / calls))


def saved_archive(path, members, zstandard=False):
    """Python writes no Zstandard before 3.14, so such members are stored and then relabelled."""
    contents = {name: json.dumps(value).encode() for name, value in members.items()}
    with zipfile.ZipFile(path, "w", 0 if zstandard else zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            member = zipfile.ZipInfo(name)
            member.extra = struct.pack("<HHI", 0xCAFE, 4, 0)
            if not zstandard:
                archive.writestr(member, content, zipfile.ZIP_DEFLATED)
                continue
            archive.writestr(member, pa.compress(content, "zstd", asbytes=True))
            member.compress_type, member.file_size, member.CRC = (
                93,
                len(content),
                zlib.crc32(content),
            )
    return path


def inspect_members(header="header.json"):
    samples = (inspect_sample(*episode) for episode in EPISODES)
    return {f"samples/{n}_epoch_1.json": s for n, s in enumerate(samples)} | {header: HEADER}


@pytest.mark.parametrize("form", ["json", "reversed", "deflate", "zstandard", "killed"])
def test_inspects_logs_are_read_in_each_of_their_forms(tmp_path, form):
    if form in ("json", "reversed"):
        samples = [inspect_sample(*episode) for episode in EPISODES]
        log = HEADER | {"samples": samples}
        saved(tmp_path / "a.json", dict(reversed(log.items())) if form == "reversed" else log)
    else:
        members = inspect_members("_journal/start.json" if form == "killed" else "header.json")
        saved_archive(tmp_path / "a.eval", members, zstandard=form == "zstandard")
    report, rows = measured(tmp_path)
    assert_counts(report, rows)
    assert (report["files"][0]["policy"], report["files"][0]["domain"]) == ("lab/model", "shop")


def test_an_archive_that_is_damaged_foreign_or_oversized_is_refused(tmp_path, monkeypatch):
    log = saved_archive(tmp_path / "a.eval", inspect_members(), zstandard=True)
    whole = log.read_bytes()
    for damaged in (whole[:-30], whole[:90] + b"\xff" * 8 + whole[98:]):
        log.write_bytes(damaged)
        with pytest.raises(InputError, match=r"a\.eval: a truncated or damaged archive"):
            measured(log)
    with pytest.raises(InputError, match="no log of Inspect's"):
        measured(saved_archive(log, {"log.json": {}}))
    monkeypatch.setattr(json_stream, "MAX_VALUE_MEGABYTES", 1)
    with pytest.raises(InputError, match=r"samples/big\.json: .* limit of 1 MB"):
        measured(saved_archive(log, inspect_members() | {"samples/big.json": " " * 10**6}))


def advised(refusal):
    """The first --field of a refusal, as `measured` takes it."""
    name, _, key = str(refusal.value).split("--field ")[1].split()[0].partition("=")
    return {name: key}


def test_one_of_several_scorers_has_to_be_chosen(tmp_path):
    samples = [inspect_sample(*episode) for episode in EPISODES]
    for sample in samples:
        sample["scores"]["judge"] = {"value": {"polite": 1, "short": 0}}
    log = saved(tmp_path / "a.json", HEADER | {"samples": samples})
    with pytest.raises(InputError, match=r"several scores.*judge\.value\.short") as refusal:
        measured(log)
    assert_counts(*measured(log, fields=advised(refusal)))


def test_a_sample_that_crashed_is_skipped_and_one_without_a_scorer_is_no_failure(tmp_path):
    unscored = inspect_sample(*EPISODES[0]) | {"scores": None}
    samples = [unscored, unscored | {"error": {"message": "timeout"}}]
    _, rows = measured(saved(tmp_path / "a.json", HEADER | {"samples": samples}))
    assert column(rows, "skipped") == ["", "the run failed before it was graded"]
    assert (rows[0]["calls"], rows[0]["success"]) == ("4", "")


def harbor_job(folder, rewards=lambda won: {"reward": float(won)}):
    for number, (task, won, turns) in enumerate(EPISODES):
        trial = folder / f"{number}-{task}"
        saved(trial / "agent/trajectory.json", atif(task, turns))
        result = {"task_name": task, "task_id": {"path": task}, "id": "a"}
        saved(trial / "result.json", result | {"verifier_result": {"rewards": rewards(won)}})
    return folder


def test_a_job_of_harbors_takes_each_reward_from_its_trial(tmp_path):
    report, rows = measured(harbor_job(tmp_path))
    assert_counts(report, rows)
    assert not report["passed_over"]
    assert tmp_path / "1-lamp/result.json" in files_read([tmp_path / "1-lamp/agent"])
    harbor_job(tmp_path, lambda won: {"tests": float(won), "style": 0.3})
    with pytest.raises(InputError, match="its reward has several parts") as refusal:
        measured(tmp_path)
    assert_counts(*measured(tmp_path, fields=advised(refusal)))


def test_a_trajectorys_continuation_is_joined_and_its_subagent_is_no_episode(tmp_path):
    first = atif("lamp", [["a"], ["b"]], continued_trajectory_ref="trajectory.cont-1.json")
    reference = {"subagent_trajectory_ref": [{"trajectory_path": "trajectory.summary.json"}]}
    first["steps"][1]["observation"]["results"].append(reference)
    second = atif("lamp", [["b"], ["c", "d"]])
    second["steps"][1]["is_copied_context"] = True
    saved(tmp_path / "trajectory.json", first)
    saved(tmp_path / "trajectory.summary.json", atif("summary", [["e"]]))
    with pytest.raises(InputError, match="`continued_trajectory_ref` that is not beside it"):
        measured(tmp_path)
    saved(tmp_path / "trajectory.cont-1.json", second)
    report, (row,) = measured(tmp_path)
    assert (row["calls"], row["success"], row["first_error"]) == ("4", "", "")
    assert "the log does not say which succeeded" in printed(report)


def test_field_reaches_into_lists_and_a_refusal_gives_a_key_that_works(tmp_path):
    def run(task, won, turns):
        steps = [{"gain": 0.0}] * len(turns) + [{"gain": float(won)}]
        return {"log": {"chat": chat(task, turns)}, "score": float(won), "trace": steps}

    groups = [
        {"name": task, "reward": 0.5, "runs": [run(*e) for e in EPISODES if e[0] == task]}
        for task in ("lamp", "desk")
    ]
    log = saved(tmp_path / "a.json", {"groups": groups})
    with pytest.raises(InputError, match=r"its keys are groups\. Give") as refusal:
        measured(log)
    fields = advised(refusal) | {"task_id": "groups.name", "turn_scores": "groups.runs.trace.gain"}
    report, rows = measured(log, fields=fields)
    assert_counts(report, rows)
    assert (column(rows, "k"), rows[2]["task_id"]) == (["1", "", "1"], "desk")
    last = {"messages": "groups.runs.-1.log.chat", "reward": "groups.runs.-1.score"}
    assert_counts(*measured(log, fields=last), EPISODES[1:])


def test_a_step_without_the_earlier_ones_is_not_taken_for_its_episode(tmp_path):
    record = rllm(*EPISODES[0])
    last = record["trajectories"][0]["steps"][-1]
    last["chat_completions"] = last["chat_completions"][-2:]
    with pytest.raises(InputError, match="its last step lacks the earlier steps' messages"):
        measured(saved(tmp_path / "a.json", record))


@pytest.mark.parametrize(
    ("record", "key", "cause"),
    [
        ({"output": "search() Bought.", "score": 1}, None, "`output` is text"),
        ({"output": "search() Bought.", "score": 1}, "output", "`output` is text"),
        ({"output": 7, "score": 1}, "output", "`output` is no list of messages"),
        ({"score": 1}, "chat", "`chat` is not there; its keys are score"),
        ({"role": "user", "content": "Hello."}, None, "its records are not episodes"),
        ({"messages": [{"from": "gpt", "value": "Hi."}]}, None, "no `role`; it has from, value"),
        ({"messages": [{"role": "bot", "content": "Hi."}]}, None, "the role `bot`"),
        ({"messages": [*chat("a", []), {"role": "tool_call"}]}, None, "the role `tool_call`"),
    ],
)
def test_a_refusal_says_what_was_found_and_advises_no_key_in_vain(tmp_path, record, key, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        measured(
            saved_lines(tmp_path / "a.jsonl", [record]), fields={"messages": key} if key else {}
        )
    assert "--field" not in str(refusal.value)
