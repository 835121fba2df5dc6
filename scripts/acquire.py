from avtempo.job import Job
from avtempo.stages.acquire import acquire

with Job("items", "media", "manifest") as job:
    acquire(job.task, job.path("items"), job.path("media"), job.path("manifest"))
