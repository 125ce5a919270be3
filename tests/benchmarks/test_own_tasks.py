"""The benchmarks' own tasks, through the rollout loop, against the official verifiers."""

import itertools
import json
import re
from dataclasses import replace
from random import Random

import pytest
from chat_models import ROOMY, recite, script_of, spell
from checkout import ROOT
from samples import episode_with

from turncredit.benchmarks.bfcl.backends import EVALUATION
from turncredit.benchmarks.importing import import_from
from turncredit.benchmarks.interface import Action, Step
from turncredit.benchmarks.python_calls import parse_python_calls
from turncredit.benchmarks.split import held_out_tasks, training_pool, training_tasks, with_variance
from turncredit.benchmarks.tau2.official import OfficialVerifier
from turncredit.benchmarks.transcript import replay, replay_episode, scores_of
from turncredit.density.measures import measure
from turncredit.episodes.record import Stop
from turncredit.episodes.storage import read_episodes
from turncredit.errors import InputError
from turncredit.policies.interface import USER
from turncredit.settings.study import load_study

STRIDES = [pytest.param(25, id="some"), pytest.param(1, id="all", marks=pytest.mark.slow)]
_names = itertools.count()


@pytest.fixture(scope="module")
def paper():
    return load_study(ROOT / "config", {"scale": "paper"}).experiments


def official_bfcl(folder, bfcl, task_id, turns):
    """The official checker, with its `eval`, on calls that the test itself has written."""
    if len(turns) != len(bfcl.answers[task_id]):  # as its runner rules
        return False
    checker = import_from(folder, f"{EVALUATION}.multi_turn_checker").multi_turn_checker
    posting = import_from(folder, f"{EVALUATION}.func_source_code.posting_api").TwitterAPI
    for default in posting.post_tweet.__defaults__:
        default.clear()
    steps = [[[spell(action, "python_calls")[1:-1]] for action in turn] for turn in turns]
    return checker(steps, bfcl.answers[task_id], bfcl.tasks[task_id], "", f"m{next(_names)}")[
        "valid"
    ]


def turns_of(steps):
    turns = [[]]
    for step in steps:
        turns[-1].extend(step.actions) if step.actions else turns.append([])
    return turns[:-1]


def steps_of(episode, tools):
    """The checker evaluates calls, so it gets only the task's own tools, with literal arguments."""
    known = {tool["name"] for tool in tools}

    def action(call):
        arguments = json.loads(call.arguments)
        is_plain = call.name in known and all(map(str.isidentifier, arguments))
        return Action(call.name, arguments) if is_plain else Action("no_such_tool", {})

    parsed = (turn for turn in episode.turns if turn.parse_error is None)
    return [Step(tuple(map(action, turn.calls))) for turn in parsed]


@pytest.mark.parametrize("stride", STRIDES)
@pytest.mark.parametrize(("name", "count"), [("retail", 114), ("airline", 50), ("telecom", 114)])
def test_tau2_references_get_the_official_verdict(own, chat, tau2_folder, name, count, stride):
    benchmark, official = own(name), OfficialVerifier(tau2_folder, name)
    assert len(benchmark.tasks) == count
    failed = []
    for index, task_id in enumerate(list(benchmark.tasks)[::stride]):
        format, steps = ("qwen3", "llama3")[index % 2], benchmark.reference(task_id)
        # And without its last action, which should usually fail.
        for kept in (steps, [*steps[:-2], steps[-1]]):
            lines = script_of(kept, format)
            episode, _ = recite(benchmark.environment(task_id), chat(format), task_id, *lines)
            assert scores_of(episode) == official.grade(official.tasks[task_id], episode, False)
            failed += [] if episode.success else [(task_id, kept is steps)]
    assert [task_id for task_id, whole in failed if whole] == []
    assert failed


@pytest.mark.parametrize("stride", STRIDES)
def test_bfcl_references_get_the_official_verdict(own, chat, bfcl_folder, stride):
    bfcl, failed = own("bfcl"), []
    assert len(bfcl.tasks) == 800
    for index, task_id in enumerate(list(bfcl.tasks)[::stride]):
        format, steps = ("python_calls", "qwen3", "llama3")[index % 3], bfcl.reference(task_id)
        agent, _ = script_of(steps, format)
        if max(map(len, turns_of(steps))) > 20:  # BFCL allows 20 steps a turn, of any size
            format = "qwen3"
            together = ["".join(spell(a, format) for a in turn) for turn in turns_of(steps)]
            agent = [line for calls in together for line in (calls, "Done.") if line]
        episode, _ = recite(bfcl.environment(task_id), chat(format), task_id, agent)
        assert episode.success == official_bfcl(bfcl_folder, bfcl, task_id, turns_of(steps)), (
            task_id
        )
        assert episode.progress_deltas.sum() == pytest.approx(episode.training_support)
        failed += [] if episode.success else [task_id]
    assert failed == (["multi_turn_base_154"] if stride == 1 else [])


def test_bfcl_agrees_with_the_official_checker_on_spoilt_trajectories(own, bfcl_folder):
    bfcl, rng, verdicts = own("bfcl"), Random(0), []
    for task_id in list(bfcl.tasks)[:600:5]:
        steps = list(bfcl.reference(task_id))
        index = rng.choice([index for index, step in enumerate(steps) if step.actions])
        moved = steps.pop(index)
        for _ in range(rng.randrange(3)):  # dropped, moved or repeated
            steps.insert(rng.randrange(len(steps)), moved)
        episode = replay(bfcl.environment(task_id), task_id, steps)
        assert episode.success == official_bfcl(bfcl_folder, bfcl, task_id, turns_of(steps)), (
            task_id
        )
        assert replay_episode(bfcl.environment(task_id), episode) == scores_of(episode)
        verdicts.append(episode.success)
    assert 10 < sum(verdicts) < len(verdicts) - 10


def test_bfcl_agrees_with_the_official_checker_on_smollm2s_own_episodes(own, bfcl_folder):
    bfcl = own("bfcl")
    episodes = read_episodes(ROOT / "results/reference/small/base_episodes.parquet")
    episodes = [episode for episode in episodes if episode.seed == 1]
    for episode in episodes:
        turns = turns_of(steps_of(episode, bfcl.environment(episode.task_id).briefing.tools))
        assert episode.success == official_bfcl(bfcl_folder, bfcl, episode.task_id, turns)
    assert 0 < sum(episode.success for episode in episodes) < len(episodes)


def test_bfcl_progress_goes_to_the_turns_that_change_state(own):
    bfcl, task_id = own("bfcl"), "multi_turn_base_0"
    episode = replay(bfcl.environment(task_id), task_id, bfcl.reference(task_id))
    gains = {
        index: (turn.calls[0].name, delta * 8)
        for index, (turn, delta) in enumerate(
            zip(episode.turns, episode.progress_deltas, strict=True)
        )
        if delta
    }
    # Four user turns. The first has two writes, and the second and third have none.
    assert list(gains.values()) == [("mkdir", 1), ("mv", 1), ("grep", 2), ("sort", 2), ("mv", 2)]
    assert measure(episode, k_counts_writes=True).k == 3


@pytest.mark.parametrize("text", ["len('abc')", "__import__('os')", "_load_scenario({})"])
def test_bfcl_runs_only_public_tools(own, text):
    (action,) = parse_python_calls(text, {})
    call = own("bfcl").environment("multi_turn_base_0").execute(action)
    assert (call.error, "is not defined" in call.result) == (True, True)


def test_bfcl_episodes_share_nothing(own):
    def tweet(task_id):
        environment = own("bfcl").environment(task_id)
        account = own("bfcl").tasks[task_id]["initial_config"]["TwitterAPI"]
        login = {key: account[key] for key in ("username", "password")}
        environment.execute(Action("authenticate_twitter", login))
        posted = json.loads(
            environment.execute(Action("post_tweet", {"content": "note (draft)"})).result
        )
        environment.execute(
            Action("mention", {"tweet_id": posted["id"], "mentioned_usernames": ["x"]})
        )
        return posted, environment.end_turn()

    first = tweet("multi_turn_base_0")
    assert (first[0]["content"], first[0]["mentions"]) == ("note (draft)", [])
    assert tweet("multi_turn_base_0") == first


def test_bfcl_results_depend_on_no_clock_and_take_no_age(own):
    bfcl = own("bfcl")

    def run(backend, name, **arguments):
        task_id = next(t for t, task in bfcl.tasks.items() if backend in task["involved_classes"])
        return bfcl.environment(task_id).execute(Action(name, arguments)).result

    config = next(t for t in bfcl.tasks.values() if "TravelAPI" in t["involved_classes"])
    person = config["initial_config"]["TravelAPI"]
    names = {"first_name": person.get("user_first_name"), "last_name": person.get("user_last_name")}
    born = {"date_of_birth": "2007-09-01", "passport_number": "US1"}
    assert "at least 18" in run("TravelAPI", "verify_traveler_information", **names, **born)
    assert "too many digits" in run("MathAPI", "power", base=9, exponent=10**9)
    assert "too many digits" in run("MathAPI", "square_root", number=2, precision=10**9)
    assert run("MathAPI", "power", base=2, exponent=10) == '{"result": 1024}'


def test_bfcl_withholds_a_tool_until_its_turn_and_limits_a_turns_steps(own, chat):
    bfcl, task_id = own("bfcl"), "multi_turn_miss_func_0"
    episode, _ = recite(bfcl.environment(task_id), chat("qwen3"), task_id, ["No."] * 5)
    assert ['"name": "sort"' in turn.context for turn in episode.turns] == [0, 0, 0, 1, 0]
    episode, _ = recite(bfcl.environment(task_id), chat("python_calls"), task_id, ["[pwd()]"] * 30)
    assert (episode.stop, len(episode.turns)) == (Stop.BENCHMARK_LIMIT, 21)


def test_a_users_fix_is_credited_to_the_agent_turn_before_it(own, chat):
    telecom = own("telecom")
    task_id = next(
        t
        for t in telecom.tasks
        if [bool(s.user_actions) for s in telecom.reference(t)] == [1, 1, 0]
    )
    lines = script_of(telecom.reference(task_id), "qwen3")
    episode, prompts = recite(telecom.environment(task_id), chat("qwen3"), task_id, *lines)
    assert [made.turns_before for made in episode.user_calls] == [1, 2]
    assert (episode.turns[1].progress, episode.calls) == (1, ())
    assert episode.user_calls[0].call.name not in episode.turns[1].context
    assert [p.speaker == USER for p in prompts] == [1, 0, 1, 1, 0, 1, 1, 0, 1]


def test_a_users_call_that_breaks_the_phone_fails_the_task_and_not_the_job(own):
    telecom = own("telecom")
    task_id = next(task for task in telecom.tasks if task.startswith("[mms_issue]"))
    steps = telecom.reference(task_id)
    breaking = Step(user_actions=[Action("set_apn_settings", {"apn_settings": "internet"})])
    assert replay(telecom.environment(task_id), task_id, steps).success
    assert not replay(telecom.environment(task_id), task_id, [*steps, breaking]).success


def test_malformed_calls_count_as_tool_errors(own, chat):
    lines = ["<tool_call>{"] * 20, ["Hello."]
    episode, _ = recite(own("retail").environment("0"), chat("qwen3"), "0", *lines)
    assert (episode.stop, len(episode.turns)) == (Stop.BENCHMARK_LIMIT, 10)


def test_the_user_gets_the_scenario_and_the_agent_the_policy(own, chat):
    retail, template = own("retail"), chat("qwen3")
    agent = [
        spell(Action("get_user_details", {"user_id": "secret_call"}), "qwen3"),
        "Anything else?",
    ]
    episode, prompts = recite(
        retail.environment("0"), template, "0", agent, ["Hello.", "###STOP###"]
    )
    seen_by_user = template.read([*prompts[-1].token_ids]).text
    scenario = retail.tasks["0"].user_scenario.instructions.known_info
    assert (scenario in seen_by_user, scenario in episode.turns[0].context) == (True, False)
    assert ("Anything else?" in seen_by_user, "secret_call" in seen_by_user) == (True, False)
    assert "# Retail agent policy" in episode.turns[0].context
    assert episode.turns[0].context.count('{"type": "function"') == len(retail.briefing.tools) == 15


def test_the_agents_history_opens_with_the_benchmarks_greeting(own, chat, tau2_folder):
    source = (tau2_folder / "tau2/orchestrator/orchestrator.py").read_text("utf-8")
    greeting = re.search(r'DEFAULT_FIRST_AGENT_MESSAGE = [^)]*content="(.*?)"', source)[1]
    lines = ["Yes?"], ["Hello.", "###STOP###"]
    episode, _ = recite(own("retail").environment("0"), chat("qwen3"), "0", *lines)
    assert f"assistant\n{greeting}<|im_end|>\n<|im_start|>user\nHello." in episode.turns[0].context
    assert len(episode.turns) == 1  # it was not sampled, so it gets no credit


def test_limits_and_silence_fail_an_episode_whose_state_is_right(own, chat):
    retail, template = own("retail"), chat("qwen3")
    task_id = next(
        t for t, task in retail.tasks.items() if task.evaluation_criteria.communicate_info
    )
    steps = retail.reference(task_id)

    def outcome(benchmark, steps, **limits):
        lines = script_of(steps, "qwen3")
        environment = benchmark.environment(task_id)
        episode, _ = recite(environment, template, task_id, *lines, ROOMY.model_copy(update=limits))
        return episode.stop, episode.state_match, episode.success

    silent = [*steps[:-1], Step(speech="Bye.")]
    assert outcome(retail, silent) == (Stop.FINISHED, True, False)
    assert outcome(own("retail", state_only=True), silent) == (Stop.FINISHED, True, True)
    assert outcome(retail, steps, max_turns=len(steps) - 1) == (Stop.TURN_LIMIT, True, False)
    errors = [
        *steps[:-1],
        *[Step([Action("calculate", {"expression": "9**9**9**9"})])] * 10,
        steps[-1],
    ]
    assert outcome(retail, errors) == (Stop.BENCHMARK_LIMIT, True, False)


def test_doing_nothing_passes_the_database_check_of_20_airline_tasks(own):
    airline = own("airline")
    assert sum(replay(airline.environment(t), t, [Step()]).state_match for t in airline.tasks) == 20


def test_airline_keeps_the_official_order_sensitive_verdict(own, tau2_folder):
    airline, official = own("airline"), OfficialVerifier(tau2_folder, "airline")
    steps = list(airline.reference("14"))
    index, (booking,) = next(
        (i, s.actions) for i, s in enumerate(steps) if "book" in s.actions[0].name
    )
    methods = list(booking.arguments["payment_methods"])
    methods[1], methods[2] = methods[2], methods[1]
    steps[index] = Step(
        [replace(booking, arguments={**booking.arguments, "payment_methods": methods})]
    )
    episode = replay(airline.environment("14"), "14", steps)
    assert not episode.state_match
    assert scores_of(episode) == official.grade(official.tasks["14"], episode, False)


def test_the_papers_held_out_tasks_are_gradable_and_never_trained_on(own, paper):
    facts, split = own("retail").task_facts(), paper["retail"].tasks
    held_out = held_out_tasks(facts, split, 20)
    assert held_out[:19] == split.held_out
    assert [facts[task].gradable for task in held_out] == [True] * 19 + [False]
    pool = training_pool(facts, split, held_out, needed=8)
    assert not set(pool) & {*held_out, *(task for task in facts if facts[task].needs_judge)}
    draws = [training_tasks(pool, [], 8, seed) for seed in (1, 1, 2)]
    assert draws[0] == draws[1] != draws[2]
    with pytest.raises(InputError, match="train_without_judge"):
        training_pool(own("airline").task_facts(), split, [], needed=8)


def test_no_variant_of_a_held_out_bfcl_scenario_is_trained_on(own, paper):
    facts, split = own("bfcl").task_facts(), paper["bfcl"].tasks
    held_out = held_out_tasks(facts, split, 20)
    pool = training_pool(facts, split, held_out, needed=8)
    numbers = [{task.rpartition("_")[2] for task in tasks} for tasks in (held_out, pool)]
    assert (len(numbers[0]), len(numbers[1]), numbers[0] & numbers[1]) == (20, 180, set())


def test_the_screen_prefers_tasks_whose_reward_varies():
    rewards = {"flat": [0.5, 0.5], "varied": [0.0, 0.5], "lost": [0.0, 0.0]}
    screened = [episode_with([value], task=task) for task, own in rewards.items() for value in own]
    assert with_variance(screened) == ["varied"]
    for seed in range(5):
        assert training_tasks(list(rewards), ["varied"], 2, seed)[0] == "varied"
