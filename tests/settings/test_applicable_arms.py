"""No arm runs on a benchmark where it would only repeat another."""

from dataclasses import replace
from itertools import combinations
from random import Random

import numpy as np
import pytest
import scripted
from planning import plan_study

from turncredit.benchmarks.catalogue import spec_of
from turncredit.benchmarks.compact import open_world, requests_in
from turncredit.credit.assign import CreditRule, assign_credit
from turncredit.errors import InputError
from turncredit.results.targets.fidelity import distinct_in
from turncredit.settings.arms import Arm, has_annotation

NOT_ON_BFCL = {"writes", "gold_reads", "writes_gold_reads", "writes_random_reads"}


@pytest.fixture
def plan(config, monkeypatch):
    monkeypatch.chdir(config.parent)
    return lambda **overrides: plan_study({"scale": "smoke", **overrides})


@pytest.mark.parametrize(
    ("target", "arm"),
    list(zip(["tables", "trial", "fidelity", "curves"], sorted(NOT_ON_BFCL), strict=True)),
)
def test_an_arm_that_cannot_apply_is_refused_when_planning(plan, target, arm):
    section, name = ("experiments", "bfcl") if target == "tables" else ("beyond", target)
    with pytest.raises(InputError, match=f"{name}: the arm {arm} cannot run on bfcl"):
        plan(**{section: {name: {"arms": ["uniform", arm]}}}).target(target)


@pytest.mark.parametrize(("extends", "left_out"), [("bfcl", NOT_ON_BFCL), ("retail", set())])
def test_all_arms_means_those_that_apply(plan, extends, left_out):
    planned = plan(beyond={"fidelity": {"extends": extends}})
    scored = dict(planned.target("fidelity").settings["tracks"])
    assert planned.study.arms.keys() - scored.keys() == left_out


@pytest.mark.parametrize(
    ("arm", "benchmark", "cause"),
    [
        (Arm("support", "gold_reads"), "telecom", "only on retail and airline"),
        (Arm("support", "gold_reads"), "mine.py", "only on retail and airline"),
        (Arm("support", "gold_reads", track="terminal"), "retail", "withholds"),
        (Arm("support", "oracle"), "mine.py", "no gold calls"),
    ],
)
def test_gold_is_not_asked_for_where_there_is_none(arm, benchmark, cause):
    assert cause in arm.obstacle_on(spec_of(benchmark))


@pytest.mark.parametrize(
    ("name", "folder", "repeats"),
    [("bfcl", "bfcl_folder", NOT_ON_BFCL), ("retail", "tau2_folder", set())],
)
def test_the_arms_that_are_refused_are_those_that_repeat_another(
    request, laptop, name, folder, repeats
):
    world, experiment = open_world(name, request.getfixturevalue(folder)), laptop.experiments[name]
    episodes = []
    for task in requests_in(
        world, experiment.requests, experiment.customers.held_out, 30, "held_out"
    ):
        for replicate in range(4):
            shown = scripted.demonstrate(world, task, 0.15, Random(f"{task.id} {replicate}"))
            lines = scripted.lines_of(world.vocabulary, shown)
            episode = scripted.recite(world, experiment.sampling, task, lines)
            episodes.append(replace(episode, replicate=replicate))
    credits = {}
    for label, arm in laptop.arms.items():
        if arm.lr_scale == 1 and not has_annotation(arm.scheme):
            rule = experiment.no_progress_rule(arm)
            rule = CreditRule(arm.reward, arm.scheme, rule, arm.controls, arm.options, arm.sees)
            given = [credit.turn_advantages for credit in assign_credit(episodes, rule)]
            credits[label] = np.concatenate(given), arm.aggregation
    found = {
        later
        for earlier, later in combinations(credits, 2)
        if np.allclose(credits[earlier][0], credits[later][0])
        and credits[earlier][1] == credits[later][1]
    }
    refused = {label for label, arm in laptop.arms.items() if arm.obstacle_on(experiment.spec)}
    assert found == refused == repeats


def test_arms_that_credit_alike_count_once_in_a_rank_correlation():
    def arm(cosine, gain):
        return {"cosine": {"a": cosine, "b": 0.5}, "predicted_gain": {"a": gain, "b": 0.1}}

    plain, rescaled, faster, other = (
        arm(0.7, 0.1),
        arm(0.7000001, 0.1),
        arm(0.7, 0.2),
        arm(0.9, 0.3),
    )
    arms = [plain, rescaled, faster, other]
    assert distinct_in(arms, "predicted_gain") == [plain, faster, other]
    assert distinct_in(arms, "cosine") == [plain, other]
