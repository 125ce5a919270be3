"""Logs in the benchmarks' formats, made from their own tasks, and `turncredit vd` on them."""

import csv
import io
import json
from contextlib import redirect_stdout
from functools import cache

from turncredit.benchmarks.bfcl.benchmark import BfclTasks
from turncredit.benchmarks.tau2.package import import_tau2
from turncredit.logs.options import ReadOptions
from turncredit.logs.survey import survey_logs
from turncredit.results.vd import episodes_csv, vd_report
from turncredit.results.vd_terminal import print_vd
from turncredit.store.wheels import cached_benchmark


def measured(*paths, **reading):
    """The JSON report, and the rows of --episodes."""
    survey = survey_logs(paths, cached_benchmark, reading=ReadOptions(**reading))
    rows = csv.DictReader(io.StringIO(episodes_csv(survey).decode(), newline=""))
    return vd_report(survey), list(rows)


def printed(report, details=True):
    """What the terminal shows, on one line."""
    with redirect_stdout(io.StringIO()) as stream:
        print_vd(report, details)
    return " ".join(stream.getvalue().split())


def column(rows, name):
    return [row[name] for row in rows]


def saved(path, content, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, **options), encoding="utf-8")
    return path


def saved_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (r if isinstance(r, str) else json.dumps(r) for r in records)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def _module(name):
    return import_tau2(cached_benchmark("tau2"), name)


@cache
def _tasks(domain):
    tasks = _module(f"domains.{domain}.environment").get_tasks()
    return {task.id: task.model_dump_json() for task in tasks}


def tau2_tasks(domain):
    return {task_id: json.loads(text) for task_id, text in _tasks(domain).items()}


def simulation(domain, task, actions=None, solo=False, said=None):
    """Played on the official environment, and graded by the official evaluators."""
    criteria = task["evaluation_criteria"]
    actions = criteria["actions"] or [] if actions is None else actions
    said = " ".join(criteria["communicate_info"] or ["Done."]) if said is None else said
    return json.loads(_simulation(domain, json.dumps(task), json.dumps(actions), solo, said))


@cache
def _simulation(domain, task, actions, solo, said):
    messages, make = _module("data_model.message"), _module(f"domains.{domain}.environment")
    task = make.Task.model_validate_json(task)
    environment = make.get_environment(solo_mode=solo)
    if initial := task.initial_state:
        environment.set_state(initial.initialization_data, initial.initialization_actions, [])
    history = [] if solo else [messages.UserMessage(role="user", content="Hello.")]
    for number, action in enumerate(json.loads(actions)):
        role = "assistant" if solo else action.get("requestor", "assistant")
        call = messages.ToolCall(
            id=str(number), name=action["name"], arguments=action["arguments"], requestor=role
        )
        if role == "user":
            history.append(messages.AssistantMessage(role="assistant", content="Please try."))
        kind = messages.UserMessage if role == "user" else messages.AssistantMessage
        history += [kind(role=role, tool_calls=[call]), environment.get_response(call)]
    history.append(messages.AssistantMessage(role="assistant", content=said))

    state = _module("evaluator.evaluator_env").EnvironmentEvaluator.calculate_reward(
        make.get_environment, task, history, solo
    )
    done = _module("evaluator.evaluator_action").ActionEvaluator.calculate_reward(task, history)
    told = _module("evaluator.evaluator_communicate").CommunicateEvaluator.calculate_reward(
        task, history
    )
    basis = [kind.value for kind in task.evaluation_criteria.reward_basis]
    others = {"ACTION": done.reward, "COMMUNICATE": told.reward}
    reward_info = state.model_dump(mode="json") | {
        "reward": state.reward * all(others.get(kind, 1) for kind in basis),
        "action_checks": done.model_dump(mode="json")["action_checks"],
        "communicate_checks": told.model_dump(mode="json")["communicate_checks"],
        "info": {"action": done.info},
    }
    return json.dumps(
        {
            "id": f"{task.id}/{len(history)}/{said}",
            "task_id": task.id,
            "termination_reason": "agent_stop" if solo else "user_stop",
            "reward_info": reward_info,
            "messages": [message.model_dump(mode="json") for message in history],
        }
    )


def tau2_results(domain, tasks, simulations):
    info = {"agent_info": {"llm": "a model"}, "environment_info": {"domain_name": domain}}
    return {"timestamp": "", "info": info, "tasks": tasks, "simulations": simulations}


def as_tau_bench(task, played, react=False):
    """The same episode, as the original τ-bench logs it."""
    traj = [{"role": "system", "content": "# Agent policy"}]
    for message in played["messages"]:
        (call,) = message.get("tool_calls") or [None]
        if react and message["role"] == "assistant":
            action = call or {"name": "respond", "arguments": {"content": message["content"]}}
            written = json.dumps({key: action[key] for key in ("name", "arguments")})
            traj.append({"role": "assistant", "content": f"Thought:\nSo.\nAction:\n{written}"})
        elif react and message["role"] == "tool":
            traj.append({"role": "user", "content": f"API output: {message['content']}"})
        elif call:
            function = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
            traj.append(
                {"role": "assistant", "content": None, "tool_calls": [{"function": function}]}
            )
        else:
            traj.append({"role": message["role"], "content": message["content"]})
    criteria, reward = task["evaluation_criteria"], played["reward_info"]
    gold = [{"name": a["name"], "kwargs": a["arguments"]} for a in criteria["actions"]]
    checks = {"r_actions": reward["db_check"]["db_reward"]}
    info = {
        "task": {"actions": gold, "outputs": criteria["communicate_info"]},
        "reward_info": {"reward": reward["reward"], "info": checks},
    }
    return {"task_id": int(task["id"]), "reward": reward["reward"], "info": info, "traj": traj}


@cache
def bfcl_tasks(package, category="base"):
    return BfclTasks(cached_benchmark(package), [category])


def function_call(action):
    return [{action.name: json.dumps(action.arguments)}]


def bfcl_result(tasks, task_id, write=function_call):
    """The reference calls, one a step."""
    turns = [[*map(write, gold), "Done."] for gold in tasks.gold(task_id)]
    return {"id": task_id, "result": turns}


def bfcl_scores(results, failed):
    heading = {"accuracy": 0, "correct_count": len(results) - len(failed)}
    failures = [{"id": r["id"], "model_name": "m", "model_result_raw": r["result"]} for r in failed]
    return [heading | {"total_count": len(results)}, *failures]
