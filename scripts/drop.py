from avtempo.job import Job
from avtempo.stages.drop import drop

with Job("media", "done") as job:
    drop(job.task, job.path("media"), job.path("done"))
