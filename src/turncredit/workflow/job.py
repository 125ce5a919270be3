"""One Snakemake job: its wildcards, params and inputs, and the cached outputs that it needs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from turncredit.settings.experiment import Experiment
from turncredit.settings.study import Study
from turncredit.store.artifact import Artifact
from turncredit.store.inventory import DATA
from turncredit.store.keys import keyed
from turncredit.store.making import advising_repair
from turncredit.store.record import record_in
from turncredit.user_code import is_user_file
from turncredit.workflow.links import ALL_SEEDS, links_in

_SAMPLE = ("sample", "common_batch", "training_run")
_RUN_A_MODEL = ("warm_start", "fine_tune", "train", "gradient", *_SAMPLE)


class Outputs:
    """Finds the cached folders in data/ that hold a Snakemake job's results.

    A job's output folder under runs/ holds only symlinks into data/. This reads them from disk, or,
    for a job that has yet to run, gives the symlinks that it will make.
    """

    def __init__(self) -> None:
        self._planned: dict[Path, dict[str, Path]] = {}
        self._settings: dict[Path, Mapping[str, Any]] = {}

    def expect(self, job: "Job") -> None:
        """Note the links that a planned job will make, so that later look-ups give those."""
        self._planned[job.output] = job.links
        self._settings |= {artifact.path: artifact.settings for artifact in job.artifacts.values()}

    def links(self, folder: Path) -> dict[str, Path]:
        """Map each link in a rule's output folder, such as `seed1`, to its folder in data/."""
        return self._planned[folder] if folder in self._planned else links_in(folder)

    def settings(self, artifact: Path) -> Mapping[str, Any]:
        """Return the settings that a cached output folder was made with, or will be."""
        if artifact not in self._settings:
            with advising_repair(artifact):
                self._settings[artifact] = record_in(artifact)["settings"]
        return self._settings[artifact]


@dataclass(eq=False)
class Job:
    """One job of a Snakemake rule, such as training one arm on all of an experiment's seeds.

    `artifacts` are the cached folders in data/ that it makes or reuses. `keys.py` fills them in.
    """

    rule: str
    wildcards: Mapping[str, str]
    code: Mapping[str, Any]  # the param of this name
    inputs: Mapping[str, list[Path]]  # folders under runs/, by their name in the rule
    output: Path
    study: Study
    experiment: Experiment | None
    outputs: Outputs
    artifacts: dict[str, Artifact] = field(default_factory=dict)  # by the name of their link
    is_forced: bool = False  # by -R, -F or -f, so that stored artifacts are made again

    @property
    def label(self) -> str:
        """The rule and its wildcards, such as `train retail uniform`."""
        values = (value for name, value in self.wildcards.items() if name != "scale")
        return " ".join([self.rule, *values])

    @property
    def links(self) -> dict[str, Path]:
        """Each link that the job will make, such as `seed1`, with its cached folder in data/."""
        return {name: artifact.path for name, artifact in self.artifacts.items()}

    @property
    def due(self) -> list[Artifact]:
        """The outputs that the job has to compute, since data/ lacks them or a rerun is forced."""
        distinct = {artifact.path: artifact for artifact in self.artifacts.values()}
        return [distinct[path] for path in distinct if self.is_forced or not path.is_dir()]

    @property
    def first(self) -> Artifact:
        """The job's first output, which has the same function and most settings as the others."""
        return next(iter(self.artifacts.values()))

    @property
    def runs_users_scheme(self) -> bool:
        """Whether the job calls a scheme or a judge in a user's file."""
        settings = self.first.settings.get("credit", self.first.settings)
        return is_user_file(settings.get("rule", settings).get("scheme", ""))

    @property
    def loads_model(self) -> bool:
        """Whether the job loads a model. A user's `annotate` is assumed to."""
        if self.first.stage == "annotate":
            return self.runs_users_scheme
        return self.first.stage in _RUN_A_MODEL

    @property
    def uses_vllm(self) -> bool:
        """Whether the job samples on a vLLM server."""
        is_on_vllm = self.experiment is not None and self.experiment.engine == "vllm"
        return is_on_vllm and self.first.stage in _SAMPLE

    @property
    def is_pretrained(self) -> bool:
        """Whether the job fetches or uses a pretrained model, and not one of our tiny ones."""
        return self.first.stage == "model" or bool(self.experiment and self.experiment.model)

    @property
    def needs_gpu(self) -> bool:
        """Whether the job needs a GPU of its own. Talking to the user's servers needs none."""
        if self.study.run.device != "cuda" or self.experiment is None:
            return False
        if self.uses_vllm and self.first.stage != "training_run":
            return None in self.experiment.vllm_servers
        return self.loads_model and self.first.stage not in ("warm_start", "fine_tune")

    def links_of(self, name: str) -> dict[str, Path]:
        """Map each link in the rule's input `name`, such as `seed1`, to its folder in data/."""
        return self.outputs.links(self.inputs[name][0])

    def inputs_for(self, link: str) -> dict[str, Path]:
        """Map each of the rule's inputs to its folder in data/ for one `link`, such as `seed1`.

        An input without seeds gives its only folder. The input `adapters` gives one for each arm,
        named `adapter/ARM`.
        """
        found = {}
        for name, folders in self.inputs.items():
            for folder in folders:
                links = self.outputs.links(folder)
                label = f"adapter/{folder.name}" if name == "adapters" else name
                found[label] = links[link] if link in links else links[ALL_SEEDS]
        return found

    def artifact(
        self,
        place: str,
        stage: str,
        settings: BaseModel,
        inputs: Mapping[str, Path],
        modules: Iterable[str] = (),
    ) -> Artifact:
        """Describe one output of this job, to be cached in `data/SCALE/<place>-<hash>`.

        Nothing is run. `stage` names the function that will compute it from `settings` and
        `inputs`. The hash covers those and the code, including `modules`, which the function
        imports dynamically.
        """
        stem, maker = DATA / self.study.run.scale / place, f"{self.code['module']}:{stage}"
        return keyed(stem, stage, maker, settings, inputs, [*self.code["loads"], *modules])
