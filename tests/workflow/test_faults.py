"""Runs that are killed, interrupted, doubled or short of disk."""

import os
import re
import shutil
import signal
import subprocess
import time
from base64 import urlsafe_b64encode
from contextlib import suppress

import pytest
from checkout import TABLE, Checkout, artifacts_made, contents, snakemake_command
from filelock import FileLock


def stop_at(checkout, line_holds, how, *flags):
    """Signal Snakemake and all its jobs when a job logs this. Returns the output."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    shutil.rmtree(checkout.path / "logs", ignore_errors=True)

    def is_logged():
        lines = checkout.job_logs().splitlines()
        return any(all(text in line for text in line_holds) for line in lines)

    with subprocess.Popen(
        snakemake_command(TABLE, *flags),
        cwd=checkout.path,
        env=checkout.environment,
        start_new_session=True,
        **options,
    ) as run:
        while run.poll() is None and not is_logged():
            time.sleep(0.05)
        with suppress(ProcessLookupError):
            os.killpg(run.pid, how)
        output = run.stdout.read()
    assert run.returncode != 0, output
    return output


def tables_of(checkout):
    return {path.name: path.read_bytes() for path in (checkout.path / "results").glob("*.csv")}


def finished_in(checkout):
    data = contents(checkout.path / "data")
    return {path: content for path, content in data.items() if ".partial-" not in str(path)}


@pytest.mark.slow
def test_after_kills_in_every_stage_the_tables_equal_an_undisturbed_runs(smoke_run, tmp_path):
    checkout, finished = Checkout.fresh(tmp_path / "study"), {}
    for moment in (
        ("warm_start miniature", "step"),
        ("rollouts base: 1 of 3",),
        (" train ", ": 1 of "),
        (" evaluate ", ": 1 of "),
    ):
        stop_at(checkout, moment, signal.SIGKILL)
        assert not tables_of(checkout)
        assert finished.items() <= finished_in(checkout).items()
        finished = finished_in(checkout)
    made = artifacts_made(checkout.snakemake(TABLE))
    assert not {"warm_start miniature", "rollouts base"} & made.keys()
    assert finished.items() <= finished_in(checkout).items()
    assert tables_of(checkout) == tables_of(smoke_run)
    assert "audit passed" in checkout.turncredit("audit", TABLE)


@pytest.mark.slow
def test_an_interrupted_run_resumes(smoke_run, rerun):
    rerun.turncredit("discard", "data/smoke/evaluate/uniform", "--yes")
    assert "Traceback" not in stop_at(rerun, [" evaluate uniform: 1 of "], signal.SIGINT)
    assert artifacts_made(rerun.snakemake(TABLE))["evaluate uniform"] < 3
    assert tables_of(rerun) == tables_of(smoke_run)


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
    assert 0 < before < 3
    assert f"Made {7 - before} artifacts" in resumed
    assert tables_of(rerun) == tables_of(smoke_run)


@pytest.mark.parametrize("flags", [[], ["--rerun-incomplete"]])
def test_a_job_killed_after_its_last_artifact_does_not_hold_up_the_rest(rerun, flags):
    (manifest,) = rerun.path.glob(".snakemake/turncredit/smoke/train/*")
    marker = urlsafe_b64encode(bytes(manifest.relative_to(rerun.path))).decode()
    (rerun.path / ".snakemake/incomplete").mkdir(exist_ok=True)
    (rerun.path / ".snakemake/incomplete" / marker).write_text('{"external_jobid": null}')
    (rerun.path / TABLE).unlink()
    rerun.snakemake(TABLE, *flags)
    assert (rerun.path / TABLE).exists()


@pytest.mark.slow
def test_a_second_writer_is_refused_until_the_first_has_ended(rerun):
    (rerun.path / TABLE).unlink()
    with FileLock(rerun.path / ".snakemake/turncredit/lock"):
        state = rerun.path / ".snakemake/turncredit"
        shutil.rmtree(state / "smoke/train")
        before = contents(state)
        assert "results/ is not up to date" in rerun.snakemake(TABLE, "--dry-run")
        assert "another run" in rerun.snakemake(TABLE, status=2)
        assert contents(state) == before
        assert "another run" in rerun.turncredit("discard", "data", "--yes", status=2)
    assert not artifacts_made(rerun.snakemake(TABLE))
    assert (rerun.path / TABLE).exists()


def test_an_artifact_without_its_record_stops_the_run_with_the_remedy(rerun):
    folder = rerun.artifact("train/binary/seed1-*")
    (rerun.path / folder / "record.json").unlink()
    assert f"delete {folder} and run the workflow again" in rerun.snakemake(TABLE, status=2)


@pytest.mark.slow
def test_forcing_a_rule_makes_it_and_what_follows_again_and_a_kill_loses_nothing(smoke_run, rerun):
    def payloads():
        return {p: c for p, c in finished_in(rerun).items() if p.name != "record.json"}

    before = payloads()
    stop_at(rerun, [" credit ", ": 2 of "], signal.SIGKILL, "-R", "credit")
    assert (payloads(), tables_of(rerun)) == (before, tables_of(smoke_run))
    assert "audit passed" in rerun.turncredit("audit", TABLE)
    output = rerun.snakemake(TABLE, "-R", "density")
    assert "  density    references, rollouts: forced" in output
    assert artifacts_made(output) == dict.fromkeys(
        ("density references", "density rollouts", "tables tables"), 1
    )
    assert (payloads(), tables_of(rerun)) == (before, tables_of(smoke_run))
    assert "audit passed" in rerun.turncredit("audit", TABLE)
