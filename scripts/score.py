from avtempo.job import Job
from avtempo.stages.score import score

with Job("items", "references", "responses", "grades", "scores") as job:
    score(
        job.task,
        job.path("items"),
        job.path("references"),
        job.paths("responses"),
        job.path("grades"),
        job.paths("scores"),
    )
