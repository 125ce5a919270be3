import csv
import json
import re
import shutil
import threading
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from checkout import ROOT, change_one_byte, edit
from planning import plan_study

from turncredit.density.storage import MEASURES_FILE
from turncredit.errors import InputError
from turncredit.registration.standing import present_plan
from turncredit.results.claims import Analysis, ClaimTable
from turncredit.results.densities import density_sources
from turncredit.results.experiment import Run, TargetSettings
from turncredit.results.log_pool import read_pool
from turncredit.settings.public_logs import Supply, committed_measures, read_public_logs
from turncredit.settings.study import StatisticsSettings
from turncredit.stages import public_logs
from turncredit.stages.context import StageContext
from turncredit.store.downloads import CACHE, by_hash, downloaded
from turncredit.store.record import sha256_of
from turncredit.store.wheels import cached_benchmark

LISTED = read_public_logs(ROOT / "config")
FIVE = ("k_median", "k1_share", "chain_length", "vd_retail", "vd_bfcl")


@pytest.fixture(autouse=True)
def in_a_study(config, monkeypatch):
    monkeypatch.chdir(config.parent)


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder, and its address on loopback."""
    folder = tmp_path / "served"
    folder.mkdir()
    monkeypatch.setenv("TURNCREDIT_OFFLINE", "0")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def made(benchmark, logs, wheels=(), **supply):
    """What the stage writes, in the current folder."""
    file = committed_measures(benchmark)
    committed = sha256_of(file) if file.exists() else None
    settings = public_logs.PublicLogSettings.of(benchmark, logs, Supply(**supply), committed)
    public_logs.logs(
        settings, StageContext({w: cached_benchmark(w) for w in wheels}, Path()), Path()
    )
    return read_pool(Path(MEASURES_FILE))


@pytest.mark.parametrize(
    ("benchmark", "name", "wheels"),
    [
        pytest.param("retail", "gpt4o_test", ["tau2"], marks=pytest.mark.slow),
        ("retail", "qwen3_4b_2507", ["tau2"]),
        pytest.param("bfcl", "v4_base_glyphh", ["bfcl", "bfcl_v4"], marks=pytest.mark.slow),
    ],
)
def test_all_three_routes_give_the_same_measures(shared, served, benchmark, name, wheels):
    (folder, address), log = served, LISTED[benchmark][name]
    files = {f"{address}/{Path(url).name}": sha256 for url, sha256 in log.files.items()}
    logs, local = {name: log.model_copy(update={"files": files})}, by_hash(shared)
    committed = made(benchmark, logs)  # the server has nothing yet
    for url, sha256 in files.items():
        shutil.copyfile(local[sha256], folder / Path(url).name)
    in_folder = made(benchmark, logs, wheels, folder=str(shared))
    assert not CACHE.exists()
    fetched = made(benchmark, logs, wheels, folder="no such folder")
    assert committed.measures
    assert committed.logs == in_folder.logs == fetched.logs
    for pool, word in ((committed, "committed"), (in_folder, "folder"), (fetched, "downloaded")):
        assert word in pool.route
    assert made(benchmark, logs, download=False) == committed


def leaks(file):
    """Whether a simulated user's reasoning is in a message that the agent was shown."""
    if "retail" not in file.name:
        return False  # BFCL's user turns are fixed text
    log = json.loads(file.read_bytes())
    episodes = log["simulations"] if isinstance(log, dict) else log
    messages = (m for episode in episodes for m in episode.get("messages") or episode["traj"])
    return any(m["role"] == "user" and "think>" in (m["content"] or "") for m in messages)


def test_the_list_follows_its_stated_rule(shared):
    with (shared / "paper_models/MANIFEST.tsv").open(newline="") as stream:
        rows = list(csv.DictReader(stream, delimiter="\t"))
    whole = [shared / "paper_models" / r["file"] for r in rows if r["provenance"] == "as published"]
    files = [*shared.glob("logs/*/retail_*"), *shared.glob("logs/bfcl/*"), *whole]
    leaking = [file for file in files if leaks(file)]
    assert [file.name for file in leaking] == ["retail_qwen3-8b_react.json"]
    logs = [log for logs in LISTED.values() for log in logs.values()]
    pinned = {sha256 for log in logs for sha256 in log.files.values()}
    assert pinned == {sha256_of(file) for file in files if file not in leaking}
    assert all(log.paper_model == log.policy.startswith(("Qwen3", "Llama-3.1")) for log in logs)


def test_a_download_is_checked_cached_and_can_be_forbidden(served, monkeypatch):
    folder, address = served
    (folder / "a.json").write_text("[1]")
    url, sha256 = f"{address}/a.json", sha256_of(folder / "a.json")
    with monkeypatch.context() as offline:
        offline.setenv("TURNCREDIT_OFFLINE", "1")
        assert downloaded(url, sha256) is None
    with pytest.raises(InputError, match=r"a\.json: its SHA-256 is"):
        downloaded(url, "0" * 64)
    assert not CACHE.exists()
    file = downloaded(url, sha256)
    (folder / "a.json").unlink()
    assert downloaded(url, sha256).read_text() == "[1]"
    change_one_byte(file)
    with pytest.raises(InputError, match=f"{sha256}: no longer the file from .*a.json"):
        downloaded(url, sha256)


def test_the_committed_measures_must_be_of_the_listed_logs():
    other = LISTED["retail"]["gpt41"].model_copy(update={"files": {"http://127.0.0.1/a": "0" * 64}})
    with pytest.raises(InputError, match=r"retail\.parquet: lacks the log other"):
        made("retail", {"other": other})
    committed_measures("retail").unlink()
    with pytest.raises(InputError, match=r"retail\.parquet: no such file"):
        made("retail", LISTED["retail"])


def test_a_task_has_one_number_in_both_releases_of_retail():
    tasks = {e.name: {m.task_id for m in rows} for e, rows in made("retail", LISTED["retail"]).logs}
    assert tasks["grok3"] - tasks["toolorchestra"] == {"dropped"}


def pooled(benchmark, logs):
    made(benchmark, logs)
    run = Run(TargetSettings(scale="smoke"), {f"density/public_logs/{benchmark}": Path()})
    return density_sources(run, StatisticsSettings(bootstrap_draws=20, seed=0), [], [])


@pytest.mark.parametrize("benchmark", LISTED)
def test_the_pool_is_of_the_papers_models_and_each_log_also_stands_alone(benchmark):
    logs = LISTED[benchmark]
    (pool,) = pooled(benchmark, logs).values()
    assert [each.name for each in pool.logs] == [f"{pool.name}/{name}" for name in logs]
    own = [log for log in logs.values() if log.paper_model]
    assert own == list(logs.values())[: len(own)]
    first = pool.logs[: len(own)]
    assert sum(each.density.episodes for each in first) == pool.density.episodes
    assert "committed measures" in pool.note
    assert all(log.credit in pool.note for log in own)
    for each in first:
        assert f"{each.density.estimates['vd'].value:.3g} for {each.policy}" in pool.remarks["vd"]


def test_without_a_model_of_the_papers_every_log_is_pooled():
    others = {name: log for name, log in LISTED["retail"].items() if not log.paper_model}
    (pool,) = pooled("retail", others).values()
    assert sum(each.density.episodes for each in pool.logs) == pool.density.episodes


def test_the_share_with_k_1_is_split_by_the_tasks_writes():
    (pool,) = pooled("retail", LISTED["retail"]).values()
    table = pq.read_table(MEASURES_FILE).slice(0, pool.density.episodes)
    counts = Counter((r["gold_writes"] == 1, r["k"] == 1) for r in table.to_pylist() if r["k"])
    stated = re.findall(r"(\d+) of (\d+)", pool.remarks["k1_share"])
    assert stated == [
        (str(counts[one, True]), str(counts[one, True] + counts[one, False]))
        for one in (True, False)
    ]


def test_table_2_gives_each_log_its_rows_and_the_pool_its_remarks():
    rows = plan_study({"scale": "laptop"}).study.claims.rows
    densities = pooled("retail", LISTED["retail"]) | pooled("bfcl", LISTED["bfcl"])
    statistics = StatisticsSettings(bootstrap_draws=20, seed=0)
    settings = Analysis(scale="laptop", paper_settings={}, margins={}, statistics=statistics)
    table = ClaimTable(settings, {}, densities)
    reasons = {row.id: row.reason for row in table.rows({n: rows[n] for n in FIVE})}
    assert "follows the tasks" in reasons["k1_share"]
    assert "for Llama-3.1-8B" in reasons["vd_bfcl"]
    found = {row.id: row.estimate for row in table.log_rows(rows)}
    for log in (log for pool in densities.values() for log in pool.logs):
        for quantity in ("k_median", "calls", "vd"):
            assert found[f"{log.name}/{quantity}"] == log.density.estimates[quantity].value


def sources(scale):
    claims = present_plan(plan_study({"scale": scale}).study, {})["claims"]
    return [{claims[name + end].get("source") for name in FIVE} for end in ("", "_references")]


def test_only_a_stand_in_with_a_list_uses_the_logs_and_the_registration_sees_it(config):
    assert sources("laptop") == [{"public_logs"}, {"benchmark"}]
    assert sources("paper") == [{None}, {"benchmark"}]
    measures = plan_study({"scale": "smoke"}).target("tables").inputs["density/public_logs/bfcl"]
    assert not measures.inputs
    (config / "public_logs.yaml").unlink()
    assert sources("laptop") == [{None}, {"benchmark"}]
    assert not any("public" in n for n in plan_study({"scale": "smoke"}).target("tables").inputs)
    edit(config / "claims.yaml", "source: benchmark", "source: public_logs")
    with pytest.raises(InputError, match=r"k_median_references\.source: .* none of retail"):
        plan_study({})
