"""Train: from an uploaded file to a published model."""

from clinrisk.ui.admin.job import open_job_page
from clinrisk.ui.admin.train import model_step, results_step
from clinrisk.ui.admin.train.wizard import draw_wizard

admin = open_job_page("Train a model", "train", results_step.draw)
draw_wizard(
    ["Model", "Training", "Results"],
    model_step.draw,
    "Start training",
    lambda setup: model_step.submit(setup, admin),
)
