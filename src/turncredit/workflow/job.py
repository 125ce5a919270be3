"""One Snakemake job of ours: its wildcards, params and inputs, and the artifacts that it needs."""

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
    """What the folders under runs/ link to: as they are on disk, or as a planned job will link."""

    def __init__(self) -> None:
        self._planned: dict[Path, dict[str, Path]] = {}
        self._settings: dict[Path, Mapping[str, Any]] = {}

    def expect(self, job: "Job") -> None:
        """Take a job's output to be as it will be once the job has run."""
        self._planned[job.output] = job.links
        self._settings |= {artifact.path: artifact.settings for artifact in job.artifacts.values()}

    def links(self, folder: Path) -> dict[str, Path]:
        """Map the names of the links in a rule's output to their artifacts."""
        return self._planned[folder] if folder in self._planned else links_in(folder)

    def settings(self, artifact: Path) -> Mapping[str, Any]:
        """Return the settings that an artifact was made with, or will be."""
        if artifact not in self._settings:
            with advising_repair(artifact):
                self._settings[artifact] = record_in(artifact)["settings"]
        return self._settings[artifact]


@dataclass(eq=False)
class Job:
    """A job of one of our rules. `artifacts` is filled in from its params, in `keys.py`."""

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
        """The path of the artifact behind each link that the job will make."""
        return {name: artifact.path for name, artifact in self.artifacts.items()}

    @property
    def due(self) -> list[Artifact]:
        """The artifacts that the job has to make, since they are forced or not in data/."""
        distinct = {artifact.path: artifact for artifact in self.artifacts.values()}
        return [distinct[path] for path in distinct if self.is_forced or not path.is_dir()]

    @property
    def first(self) -> Artifact:
        """One of the job's artifacts, for what they all share: the stage and most settings."""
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
        """Whether the job fetches or uses a pretrained model, and not a miniature."""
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
        """Map the links in the input with this name to their artifacts."""
        return self.outputs.links(self.inputs[name][0])

    def inputs_for(self, link: str) -> dict[str, Path]:
        """Return each input's artifact for one seed. Several folders are named `input/folder`."""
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
        """Return the artifact `data/SCALE/<place>-KEY`, which the function `stage` makes.

        `modules` are those that these settings make the stage load by name.
        """
        stem, maker = DATA / self.study.run.scale / place, f"{self.code['module']}:{stage}"
        return keyed(stem, stage, maker, settings, inputs, [*self.code["loads"], *modules])
