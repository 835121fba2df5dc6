from avtempo.stages.acquire import acquire
from avtempo.workflow.job import Job

with Job("items", "references", "media", "manifest") as job:
    acquire(job.spec, job.path("items"), job.path("media"), job.path("manifest"), job.path("references"))
