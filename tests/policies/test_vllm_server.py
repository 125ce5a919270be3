"""A job's own vLLM server ends with the job, however that ends, and takes its workers along."""

import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from real_vllm import REAL_VLLM, needs_vllm

from turncredit.policies.vllm_client import ServerError
from turncredit.policies.vllm_server import ServerSpec, start_server, stop_servers

# Stands in for vLLM's interpreter. Its worker ignores SIGTERM, and would outlive it.
FAKE_VLLM = f"""#!{sys.executable} -S
import http.server, socketserver, subprocess, sys

class Healthy(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(200)
        self.end_headers()

subprocess.Popen(["/bin/sh", "-c", "trap '' TERM; exec sleep 60"])
socketserver.UnixStreamServer(sys.argv[-1], Healthy).serve_forever()
"""
JOB = """
import json, sys
from pathlib import Path
from turncredit.policies.vllm_server import ServerSpec, start_server
from turncredit.settings.vllm import VllmSettings

spec = ServerSpec(Path(sys.argv[1]), "cpu", "float32", 256, 0.9)
start_server(spec, VllmSettings(**json.loads(sys.argv[2])), Path("logs"))
print("started", flush=True)
input()
"""


@pytest.fixture
def fake_vllm(tmp_path, experiment):
    """The settings under which a job starts the stand-in."""
    (python := tmp_path / "python").write_text(FAKE_VLLM)
    python.chmod(0o700)
    yield experiment.vllm.model_copy(update={"python": str(python)})
    stop_servers()


def still_running(processes):
    """Those that have not ended within five seconds. Nobody may be there to reap an orphan."""
    for _ in range(50):
        _, unreaped = psutil.wait_procs(processes, timeout=0.1)
        processes = [process for process in unreaped if process.status() != psutil.STATUS_ZOMBIE]
    return processes


def left_by_a_killed_job(model, settings, folder):
    command = [sys.executable, "-c", JOB, model, json.dumps(settings.model_dump())]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, **pipes) as job:
        assert job.stdout.readline() == b"started\n"
        descendants = psutil.Process(job.pid).children(recursive=True)
        job.kill()
    assert len(descendants) >= 3  # the watchdog, the server and a worker
    return still_running(descendants)


def test_a_killed_job_leaves_neither_its_server_nor_a_worker(fake_vllm, tmp_path):
    assert left_by_a_killed_job(tmp_path, fake_vllm, tmp_path) == []


@pytest.mark.slow
@needs_vllm
def test_a_killed_job_leaves_nothing_of_a_real_vllm(
    chat_folders, experiment, tmp_path, monkeypatch
):
    monkeypatch.setenv("VLLM_ENABLE_V1_MULTIPROCESSING", "1")  # as on a GPU
    settings = experiment.vllm.model_copy(update={"python": str(REAL_VLLM)})
    assert left_by_a_killed_job(chat_folders["qwen3"], settings, tmp_path) == []


def test_a_server_is_private_and_serves_the_job_until_it_is_stopped(fake_vllm, tmp_path):
    spec, before = ServerSpec(tmp_path, "cpu", "float32", 256, 0.9), psutil.Process().children(True)
    client = start_server(spec, fake_vllm, tmp_path)
    started = set(psutil.Process().children(recursive=True)) - set(before)
    private = Path(client.url.removeprefix("unix:")).parent
    assert private.stat().st_mode & 0o777 == 0o700
    assert start_server(spec, fake_vllm, tmp_path) is client
    stop_servers()
    assert (len(started), still_running(started), private.exists()) == (3, [], False)
    assert start_server(spec, fake_vllm, tmp_path).is_up()


def test_a_server_that_ends_at_once_is_named_with_its_status_and_log(fake_vllm, tmp_path):
    Path(fake_vllm.python).write_text("#!/bin/sh\nexit 3\n")
    with pytest.raises(ServerError, match=r"did not start \(it ended with status 3; see .*\.log\)"):
        start_server(ServerSpec(tmp_path, "cpu", "float32", 256, 0.9), fake_vllm, tmp_path)
