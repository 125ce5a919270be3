"""The vLLM engine: its faults on a small fake server, and its numbers on the real one."""

import base64
import json
import os
import re
import signal
import subprocess
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch
from chat_models import tiny_chat_scale
from checkout import TABLE, Checkout, artifacts_made, snakemake_command
from real_vllm import REAL_VLLM, needs_vllm
from samples import STOP_IDS, chat, plain_logprobs, random_model, turns_in_context

from turncredit.episodes.storage import read_episodes
from turncredit.errors import InputError
from turncredit.policies import vllm_server
from turncredit.policies.interface import USER, Prompt, Speaker
from turncredit.policies.loading import load_policy
from turncredit.policies.vllm_client import ServerError, VllmClient, VllmEngine
from turncredit.policies.vllm_server import (
    ServerSpec,
    connect,
    inherited_variables,
    require_tempered_logprobs,
    start_server,
    stop_servers,
)
from turncredit.settings.study import load_study
from turncredit.stages.context import StageContext
from turncredit.stages.on_vllm import _note_server, open_engine
from turncredit.workflow.stage_settings import sample_settings

SPEAKER = Speaker(Path("model"), None, 0.7, STOP_IDS)


def completion(token_ids, finish="stop", logprob=-1.0):
    logprobs = {"token_logprobs": [logprob] * len(token_ids)}
    return 200, {
        "choices": [{"finish_reason": finish, "token_ids": token_ids, "logprobs": logprobs}]
    }


@pytest.fixture
def serve(experiment):
    """Starts a server on loopback that answers with `answer(request)`, and gives its client."""
    servers = []

    def serve(answer, **settings):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, reply = answer(json.loads(request or "{}"))
                self.send_response(status)
                self.end_headers()
                with suppress(BrokenPipeError):  # the client may have timed out
                    self.wfile.write(json.dumps(reply).encode())

            def do_GET(self):
                self.do_POST()

            def log_message(self, *_):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        chosen = experiment.vllm.model_copy(update={"retries": 1} | settings)
        return VllmClient(f"http://127.0.0.1:{servers[-1].server_port}", chosen, None)

    yield serve
    for server in servers:
        server.shutdown()


def engine_on(client):
    return VllmEngine({"base": partial(client.sample, "base", SPEAKER)})


def test_a_slow_episode_holds_up_no_others(serve):
    others_done, seen = threading.Event(), []

    def answer(request):
        seen.append(request)
        if request is seen[0]:
            assert others_done.wait(20)
        elif len(seen) == 1 + 5 * 3:  # five other episodes of three turns, through one free slot
            others_done.set()
        return completion([1])

    episodes = chat(
        None, tasks=2, replicates=3, slots=2, max_turns=3, engine=engine_on(serve(answer))
    )
    assert [len(episode.turns) for episode in episodes] == [3] * 6
    assert len({request["seed"] for request in seen}) == len(seen) == 18
    assert {(request["top_p"], request["top_k"]) for request in seen} == {(1, 0)}


def test_a_passing_fault_is_retried(serve):
    answers = iter([(503, {}), completion([0])])
    (episode,) = chat(None, tasks=1, replicates=1, engine=engine_on(serve(lambda _: next(answers))))
    assert episode.success


@pytest.mark.parametrize(
    ("reply", "requests", "message"),
    [
        ((500, {}), 2, "not answering"),
        ((400, {"message": "too long"}), 1, "too long"),
        (completion([3], finish="abort"), 1, "no finished sample"),
        (completion([]), 1, "no finished sample"),
        ((500, {"message": "Out of range float values are not JSON"}), 1, "float16 has overflowed"),
        (completion([3], logprob=None), 1, "float16 has overflowed"),
        (None, 2, "no answer in 1 s"),
    ],
)
def test_a_failed_request_is_an_error_and_never_a_score(serve, reply, requests, message):
    seen, released = [], threading.Event()

    def answer(request):
        seen.append(request)
        return reply or (released.wait(9), (500, {}))[1]

    with pytest.raises(ServerError, match=message):
        chat(None, tasks=1, replicates=1, engine=engine_on(serve(answer, request_seconds=1)))
    released.set()
    assert len(seen) == requests


def test_two_jobs_never_share_an_adapters_name(serve, tmp_path):
    client = serve(lambda _: (200, {}))
    assert client.load_adapter(tmp_path) != client.load_adapter(tmp_path)


def test_a_password_for_a_server_comes_from_netrc(serve, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password mine\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    client = serve(lambda _: (200, {}))
    sent = client._request("/health").request.headers["Authorization"]
    assert sent == f"Basic {base64.b64encode(b'me:mine').decode()}"


def test_episodes_are_not_resumed_on_another_vllm(serve, experiment, tmp_path, monkeypatch):
    def note(version):
        client = serve(lambda _: (200, {"version": version}))
        _note_server(client, experiment.vllm, StageContext({}, tmp_path))

    note("1")
    note("2")  # nothing has been sampled yet
    (tmp_path / "base").mkdir()
    (tmp_path / "base/some.parquet").touch()
    note("2")
    with pytest.raises(InputError, match="version: 2 -> 3"):
        note("3")
    monkeypatch.setenv("VLLM_BATCH_INVARIANT", "1")
    with pytest.raises(InputError, match="VLLM_BATCH_INVARIANT was added"):
        note("2")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"precision": "float32"}, "--config: precision: vLLM has no LoRA in float32 on a GPU"),
        ({"vllm": {"arguments": ["--dtype", "auto"]}}, "vllm.arguments: has the dtype auto"),
        ({"vllm": {"arguments": ["--lora-dtype=bfloat16"]}}, "has the dtype bfloat16"),
    ],
)
def test_a_precision_that_cannot_be_served_is_refused_when_planning(config, overrides, message):
    with pytest.raises(InputError, match=message):
        load_study(config, {"scale": "gpu24", **overrides})


def test_float32_is_allowed_on_torch_and_on_a_cpu(config):
    for allowed in (
        {"engine": "torch"},
        {"device": "cpu", "vllm": {"arguments": ["--dtype=float"]}},
    ):
        study = load_study(config, {"scale": "gpu24", "precision": "float32", **allowed})
        assert study.experiments["bfcl"].precision == "float32"


def test_a_named_server_with_another_model_or_raw_logprobs_is_refused(serve, experiment, tmp_path):
    client = serve(lambda _: (200, {"data": [{"id": "m", "root": "/some/other/model"}]}))
    with pytest.raises(ServerError, match="serves /some/other/model"):
        connect(client.url, experiment.vllm, tmp_path)
    with pytest.raises(ServerError, match="processed_logprobs"):
        require_tempered_logprobs(serve(lambda _: completion([3])), "m", SPEAKER)


def test_its_arguments_are_keyed_and_its_variables_recorded(config):
    def keyed_settings(**vllm):
        study = load_study(config, {"scale": "gpu24", "vllm": vllm})
        bfcl = study.experiments["bfcl"]
        return sample_settings(study, bfcl, "training", 1, bfcl.rollouts).model_dump(mode="json")

    usual = keyed_settings()
    assert keyed_settings(episodes=3, memory=0.8) == usual
    assert keyed_settings(arguments=["--quantization", "fp8"]) != usual
    assert keyed_settings(server="unix:/run/mine") != usual
    with patch.dict(os.environ, {"VLLM_BATCH_INVARIANT": "1", "VLLM_API_KEY": "k"}, clear=True):
        assert inherited_variables() == {"VLLM_BATCH_INVARIANT": "1"}


def test_a_user_who_is_another_model_takes_a_share_of_the_card(
    serve, laptop, tmp_path, monkeypatch
):
    specs = []

    def start(spec, *_):
        specs.append(spec)
        status, reply = completion([len(specs)])
        return serve(lambda _: (status, reply | {"version": "1"}))

    monkeypatch.setattr(vllm_server, "start_server", start)
    retail, agent = laptop.experiments["retail"], replace(SPEAKER, model=tmp_path)
    random_model().config.save_pretrained(tmp_path)
    settings = sample_settings(laptop, retail, "held_out", 1, retail.evaluation)
    settings = settings.model_copy(update={"policies": ["base", "diverged", "too"]})
    vllm = retail.vllm.model_dump() | {"memory": 0.75, "user_memory": 0.25}
    speakers, context = {"base": agent, USER: SPEAKER}, StageContext({}, tmp_path, vllm=vllm)
    with open_engine(settings, context, speakers, 2) as engine:
        for slot, name in enumerate(speakers):
            engine.submit(slot, Prompt([7], 1, 0, name))
        said = engine.collect() | engine.collect()
    found = [(spec.model, spec.memory, spec.adapters) for spec in specs]
    assert found == [(SPEAKER.model, 0.25, 0), (agent.model, 0.5, 3)]
    assert (said[0].token_ids, said[1].token_ids) == ((2,), (1,))


def largest_gap(episodes, model, temperature):
    """Between the stored log-probabilities and a plain PyTorch pass."""
    with torch.no_grad():
        return max(
            np.abs(
                plain_logprobs(model, before, turn.sampled_ids, temperature).numpy() - turn.logprobs
            ).max()
            for episode in episodes
            for before, turn in turns_in_context(episode)
        )


@pytest.mark.slow
@needs_vllm
def test_the_smoke_table_on_a_real_server_that_is_killed_once(rerun):
    # A larger step and the paper's temperature, so that a wrong adapter or raw values would show.
    settings = ["engine=vllm", f"vllm={{python: {REAL_VLLM}, retries: 1}}"]
    settings += ["sampling={temperature: 0.7}", "update={learning_rate: 0.001}"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    command = snakemake_command(TABLE, settings=settings, cores=1)  # each process has a server
    with subprocess.Popen(command, cwd=rerun.path, env=rerun.environment, **options) as run:
        while (
            len(rerun.artifacts("common_batch/all/.partial-*/*/*.parquet")) < 20
            and run.poll() is None
        ):
            threading.Event().wait(0.1)
        started = re.search(r"common_batch retail: starting vLLM\D*(\d+)", rerun.job_logs())
        os.killpg(int(started[1]), signal.SIGKILL)
        output = run.stdout.read()
    assert "the vLLM server is not answering" in output
    assert (run.returncode, rerun.artifacts("common_batch/all/seed*")) == (1, [])

    output = rerun.snakemake(TABLE, settings=settings, cores=1)
    assert int(re.search(r"resuming with (\d+) of 280 episodes", output.logs)[1]) >= 20
    assert artifacts_made(output)["common_batch all"] == 3
    assert output.logs.count("starting vLLM") == 1
    row = ["--row", "per_turn_vs_uniform", "--replay"]
    assert "common_batch/all/seed1-" in rerun.turncredit("audit", TABLE, *row, "--full")
    assert max(float(run["sampler_gap_max"]) for run in rerun.table("training.csv")) < 1e-3

    inputs = json.loads((rerun.path / "results/tables.record.json").read_text())["inputs"]
    policy, names = rerun.path / rerun.artifact("warm_start/*"), ("base", "uniform", "per_turn")
    adapters = [inputs.get(f"train/retail/{name}/1") for name in names]
    models = [load_policy(policy, "cpu", "float32", a and rerun.path / a) for a in adapters]
    for name, expected in zip(names, models, strict=True):
        episodes = read_episodes(
            rerun.path / inputs[f"evaluate/retail/{name}/1"] / "episodes.parquet"
        )
        gaps = [largest_gap(episodes, model, 0.7) for model in models]
        print(name, gaps)
        assert [gap < 1e-3 for gap in gaps] == [model is expected for model in models]


@pytest.mark.slow
@needs_vllm
def test_a_user_who_is_another_model_gets_a_server_of_their_own(tmp_path, chat_folders):
    study = Checkout.fresh(tmp_path / "study")
    user, vllm = {"model": "other", "max_turn_tokens": 8}, {"python": str(REAL_VLLM)}
    scale = tiny_chat_scale(chat_folders, engine="vllm", user=user, vllm=vllm)
    (study.path / "config/scales/chat.yaml").write_text(json.dumps(scale))
    output = study.snakemake("runs/chat/retail/train/uniform", scale="chat")
    assert output.logs.count("starting vLLM") == 2
    (report,) = study.path.glob("data/chat/train/uniform/*/training.json")
    assert json.loads(report.read_text())["sampler_gap_max"] < 1e-3


@pytest.mark.slow
@needs_vllm
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_named_server_must_have_the_precision(
    tmp_path, chat_folders, experiment, request, precision
):
    request.addfinalizer(stop_servers)
    spec = ServerSpec(chat_folders["qwen3"], "cpu", precision, 8192, 0.9, adapters=3, lora_rank=16)
    settings = experiment.vllm.model_copy(update={"python": str(REAL_VLLM)})
    url = start_server(spec, settings, tmp_path).url
    study = Checkout.fresh(tmp_path / "study")
    scale = tiny_chat_scale(chat_folders, engine="vllm", vllm={"server": url})
    (study.path / "config/scales/chat.yaml").write_text(json.dumps(scale))
    if precision == "float32":
        assert "starting vLLM" not in study.snakemake(TABLE, scale="chat").logs
        assert float(study.table("training.csv")[0]["sampler_gap_max"]) < 1e-3
    refusal = study.snakemake(TABLE, scale="chat", settings=["precision=float16"], status=1)
    assert f"computes in {precision}, but `precision` is float16" in refusal
