"""Call the stage `training_run` directly, with tiny batches."""

from turncredit.section import BatchShape
from turncredit.stages.context import StageContext
from turncredit.stages.training_run import training_run
from turncredit.stages.training_run_settings import TrainingRunSettings
from turncredit.workflow import stage_settings


def run_settings(study, experiment, arm, updates=2, evaluate_every=2, group=4, **grpo):
    def batch(purpose, episodes):
        shape = BatchShape(tasks=2, episodes_per_task=episodes)
        return stage_settings.sample_settings(study, experiment, purpose, 1, shape)

    held_out, scheme = batch("held_out", 1), stage_settings.run_scheme(experiment, arm)
    cold = held_out.sampling.model_copy(update={"temperature": 1e-6})
    return TrainingRunSettings(
        rollouts=batch("training", group),
        evaluation=held_out,
        greedy=held_out.model_copy(update={"sampling": cold}),
        annotate=scheme["annotate"],
        credit=scheme["credit"] | {"seed": 1},
        train={
            "update": experiment.update.model_copy(update={"learning_rate": 1e-3} | grpo),
            "temperature": experiment.sampling.temperature,
            "precision": experiment.precision,
            "seed": 1,
        },
        updates=updates,
        evaluate_every=evaluate_every,
    )


def run(settings, inputs, folder, **context):
    """Returns the artifact's folder. A second call with the same `folder` resumes the first."""
    context = StageContext(inputs, folder / "scratch", logs=folder / "logs", **context)
    with context.job_end:
        training_run(settings, context, folder / "out")
    return folder / "out"


def files_in(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
