from avtempo.job import Job
from avtempo.stages.prepare import prepare

with Job("items", "media", "prepared") as job:
    prepare(job.task, job.path("items"), job.path("media"), job.path("prepared"), job.threads)
