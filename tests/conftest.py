import json
import os
import shutil
from functools import cache
from pathlib import Path

from turncredit.benchmarks.catalogue import TaskSource

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", TRL_EXPERIMENTAL_SILENCE="1")
os.environ["TURNCREDIT_OFFLINE"] = "1"

import pytest
import torch
from chat_models import save_chat_model, train_tokenizer
from checkout import ROOT, TABLE, Checkout
from filelock import FileLock
from hypothesis import settings

from turncredit.benchmarks.catalogue import open_benchmark
from turncredit.benchmarks.tau2.domain import Domain
from turncredit.policies.chat.template import ChatTemplate
from turncredit.settings.study import load_study
from turncredit.store.wheels import cached_benchmark

torch.set_num_threads(1)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def one_thread():
    """As in a job, since sums depend on it. Fine-tuning takes more, and leaves it so."""
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def laptop():
    return load_study(ROOT / "config", {"scale": "laptop"})


@pytest.fixture(scope="session")
def experiment(laptop):
    return laptop.experiments["retail"]


@pytest.fixture(scope="session", autouse=True)
def shared_tmp(tmp_path_factory):
    """A folder for all of xdist's workers. The user's own cache of benchmarks is left alone."""
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    os.environ["TURNCREDIT_CACHE"] = str(folder / "cache")
    return folder


@pytest.fixture(scope="session")
def tau2_folder(shared_tmp):
    return cached_benchmark("tau2")


@pytest.fixture(scope="session")
def bfcl_folder(shared_tmp):
    return cached_benchmark("bfcl")


@pytest.fixture(scope="session")
def own(tau2_folder, bfcl_folder, experiment):
    """A benchmark's own tasks, by its name."""

    @cache
    def load(name, **changes):
        source = TaskSource(**experiment.tasks.model_dump() | {"benchmark": name} | changes)
        return open_benchmark(bfcl_folder if name == "bfcl" else tau2_folder, source)

    return load


@pytest.fixture(scope="session")
def tokenizer(own):
    briefings = [own("retail").briefing, own("bfcl").environment("multi_turn_base_0").briefing]
    return train_tokenizer([text for b in briefings for text in (b.system, json.dumps(b.tools))])


@pytest.fixture(scope="session")
def chat_folders(tokenizer, tmp_path_factory):
    """A random model for each format. ToolACE-2 is a Llama 3.1."""
    kinds = {"qwen3": ("qwen3", "qwen3"), "llama3": ("llama3_1",), "prompted": ("smollm2",)}
    folders = {
        format: save_chat_model(tmp_path_factory.mktemp(format), tokenizer, *kind)
        for format, kind in kinds.items()
    }
    return folders | {"python_calls": folders["llama3"]}


@pytest.fixture(scope="session")
def chat(chat_folders):
    return cache(lambda format: ChatTemplate(chat_folders[format], format, format))


@pytest.fixture(scope="session")
def retail(tau2_folder):
    return Domain(tau2_folder, "retail")


@pytest.fixture
def config(tmp_path):
    """A copy of config/, to edit."""
    return Path(shutil.copytree(ROOT / "config", tmp_path / "config"))


@pytest.fixture(scope="session")
def smoke_run(shared_tmp):
    """A finished run, made once for all of xdist's workers. Tests must not change it."""
    checkout, log = Checkout(shared_tmp / "a user's study"), shared_tmp / "first_run.log"
    with FileLock(shared_tmp / "smoke.lock"):
        if not checkout.path.exists():
            log.write_text(Checkout.fresh(checkout.path).snakemake(TABLE), encoding="utf-8")
    checkout.first_run = log.read_text(encoding="utf-8")
    return checkout


@pytest.fixture
def rerun(smoke_run, tmp_path):
    """A copy of the finished run, free to be edited."""
    return smoke_run.copy_to(tmp_path / "copy")


@pytest.fixture
def shared():
    """Public logs and published tables, in a folder beside the project that is not part of it."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the reference material is not beside the project")
    return folder
