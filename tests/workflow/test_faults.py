"""Runs that are killed, interrupted, doubled or short of disk."""

import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from checkout import TABLE, Checkout, artifacts_made, contents, snakemake_command

# It leaves a child behind, as a judge with a server of its own would, and never ends on seed 2.
HANGS = """
import subprocess, sys, time
def credit(group):
    if group.episodes[0].seed == 2:
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        print("hanging", flush=True)
        time.sleep(600)
    return [[advantage] * len(e.turns) for e, advantage in zip(group.episodes, group.advantages)]
"""
CREDIT = "runs/smoke/retail/credit/mine"


@contextmanager
def running_until(checkout, line_holds, *arguments):
    """Yield Snakemake's process once a job has logged a line with all of these texts."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    shutil.rmtree(checkout.path / "logs", ignore_errors=True)

    def is_logged():
        lines = checkout.job_logs().splitlines()
        return any(all(text in line for text in line_holds) for line in lines)

    command = snakemake_command(*arguments)
    where = {"cwd": checkout.path, "env": checkout.environment, "start_new_session": True}
    with subprocess.Popen(command, **where, **options) as run:
        try:
            while run.poll() is None and not is_logged():
                time.sleep(0.05)
            yield run
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)


def stop_at(checkout, line_holds, how, *flags):
    """Signal Snakemake and all its jobs when a job logs this. Returns the output."""
    with running_until(checkout, line_holds, TABLE, *flags) as run:
        os.killpg(run.pid, how)
        output = run.communicate()[0]
    assert run.returncode != 0, output
    return output


def add_scheme(checkout, source):
    (checkout.path / "mine.py").write_text(source)
    checkout.edit("config/arms.yaml", "\nbinary:", "\nmine: {scheme: mine.py}\nbinary:")


def tables_of(checkout):
    return {path.name: path.read_bytes() for path in (checkout.path / "results").glob("*.csv")}


def finished_in(checkout):
    data = contents(checkout.path / "data")
    return {path: content for path, content in data.items() if ".partial-" not in str(path)}


def test_a_run_holds_its_lock_and_nothing_outlives_a_kill_of_snakemake_alone(rerun):
    add_scheme(rerun, HANGS)
    with running_until(rerun, ["hanging"], CREDIT) as run:
        shutil.rmtree(rerun.path / ".snakemake")
        for command in (["freeze", "smoke"], ["prune", "smoke", "--yes"]):
            assert "another run" in rerun.turncredit(*command, status=2)
        assert "another run" in rerun.snakemake(TABLE, status=2)
        started = psutil.Process(run.pid).children(recursive=True)
        assert len(started) >= 3  # the fork server, the job, and the job's own child
        run.kill()
        deadline = time.monotonic() + 5
        while any(map(is_alive, started)) and time.monotonic() < deadline:
            time.sleep(0.1)
        assert not list(filter(is_alive, started))
    assert len(rerun.artifacts("credit/mine/seed*")) == 1


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_scheme_that_is_killed_is_named_and_the_earlier_tables_stay(smoke_run, rerun):
    add_scheme(rerun, HANGS.replace("subprocess.Popen(", "import os; os.kill(os.getpid(), 9); ("))
    output = rerun.snakemake(TABLE, cores=1, status=1)
    assert "error: credit retail mine, seed2: ended by SIGKILL" in output
    assert ("Traceback" in output, "from before your last edit" in output) == (False, True)
    assert tables_of(rerun) == tables_of(smoke_run)


def test_a_job_that_failed_by_chance_runs_again_before_any_table_is_made(rerun):
    scheme = "import os\ndef credit(g): return [[%s] * len(e.turns) for e in g.episodes]\n"
    settings, scores = ["arms=[uniform, mine]"], "runs/smoke/retail/scores.csv"
    add_scheme(rerun, scheme % 1)
    rerun.snakemake(TABLE, scores, settings=settings)
    (rerun.path / "mine.py").write_text(scheme % "1 / os.path.exists('mended') + 1")
    rerun.snakemake("runs/smoke/retail/credit/mine", settings=settings, status=1)
    (rerun.path / "mended").touch()
    for target in (TABLE, scores):
        assert "train        retail/mine" in rerun.snakemake(target, "-n", settings=settings)


def test_a_scheme_that_does_not_parse_says_that_the_table_is_old(rerun):
    add_scheme(rerun, "def credit(group:\n")
    output = rerun.snakemake(TABLE, status=2)
    assert ("error: mine.py" in output, "from before your last edit" in output) == (True, True)
    assert "OUTDATED" in rerun.turncredit("audit", TABLE, status=1)


@pytest.mark.slow
def test_an_edit_of_the_config_during_a_run_is_told(rerun):
    rerun.turncredit("discard", "data/smoke/evaluate/uniform", "--yes")
    with running_until(rerun, ["making"], TABLE) as run:
        rerun.edit("config/arms.yaml", "of: per_turn", "of: all_turns")
        assert "config/ was edited during this run" in run.communicate()[0]
    assert "OUTDATED" in rerun.turncredit("audit", TABLE, status=1)


@pytest.mark.slow
def test_after_kills_in_every_stage_the_tables_equal_an_undisturbed_runs(smoke_run, tmp_path):
    checkout, finished = Checkout.fresh(tmp_path / "study"), {}
    for moment in (
        ("warm_start", "step"),
        *((r, "made") for r in ("rollouts", "train", "evaluate")),
    ):
        stop_at(checkout, [f"INFO {moment[0]} ", moment[1]], signal.SIGKILL)
        assert not tables_of(checkout)
        assert finished.items() <= finished_in(checkout).items()
        finished = finished_in(checkout)
    made = artifacts_made(checkout.snakemake(TABLE))
    assert not {"warm_start miniature", "rollouts base"} & made.keys()
    assert finished.items() <= finished_in(checkout).items()
    assert not list((checkout.path / "data/smoke").rglob(".partial-*"))
    assert tables_of(checkout) == tables_of(smoke_run)
    assert "audit passed" in checkout.turncredit("audit", TABLE)


@pytest.mark.slow
def test_an_interrupted_run_says_so_and_resumes(smoke_run, rerun):
    rerun.turncredit("discard", "data/smoke/evaluate/uniform", "--yes")
    output = stop_at(rerun, ["evaluate retail uniform: made"], signal.SIGINT)
    assert ("Interrupted" in output, "Traceback" in output) == (True, False)
    assert "error" not in output.lower()
    assert artifacts_made(rerun.snakemake(TABLE))["evaluate uniform"] < 3
    assert tables_of(rerun) == tables_of(smoke_run)
    assert not list((rerun.path / "data/smoke").rglob(".partial-*"))


@pytest.mark.slow
def test_a_run_that_fills_the_disk_says_so_and_resumes(smoke_run, rerun, tmp_path):
    """On a real file system of its own, which is mounted for this process alone."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("this system does not let a user mount a small file system")
    rerun.turncredit("discard", "data/smoke/train/uniform", "--yes")
    (disk := tmp_path / "disk").mkdir()
    script = """
        disk=$1; home=$PWD; shift
        mount -t tmpfs -o size=64m none "$disk"
        cp -a . "$disk"; cd "$disk"
        rm -r results  # the run would withdraw them, and so free more than an adapter takes
        head -c $(( ($(df -k --output=avail . | tail -1) - 250) * 1024 )) /dev/zero > filler
        "$@" && exit 1
        echo RESUMING; rm filler
        "$@"
        cp -a results "$home"
    """
    output = rerun.run(*unshare, "sh", "-ec", script, "sh", disk, *snakemake_command(TABLE))
    failed, _, resumed = output.partition("RESUMING")
    assert "the disk is full. Free some space" in failed
    before = int(re.search(r"Made (\d+) of 7 artifacts", failed)[1])
    assert before < 3
    assert f"Made {7 - before} artifacts" in resumed
    assert tables_of(rerun) == tables_of(smoke_run)


def test_an_artifact_without_its_record_stops_the_run_with_the_remedy(rerun):
    folder = rerun.artifact("train/binary/seed1-*")
    (rerun.path / folder / "record.json").unlink()
    output = rerun.snakemake(TABLE, "-R", "tables", status=2)
    assert f"delete {folder} and run the workflow again" in output


@pytest.mark.slow
def test_a_kill_while_a_rule_is_forced_loses_nothing(smoke_run, rerun):
    def payloads():
        return {p: c for p, c in finished_in(rerun).items() if p.name != "record.json"}

    before = payloads()
    stop_at(rerun, ["INFO credit ", "made"], signal.SIGKILL, "-R", "credit")
    assert (payloads(), tables_of(rerun)) == (before, tables_of(smoke_run))
    assert "audit passed" in rerun.turncredit("audit", TABLE)
    assert not artifacts_made(rerun.snakemake(TABLE))
