from avtempo.job import Job
from avtempo.stages.ingest import ingest

with Job("items", "references") as job:
    ingest(job.task, job.path("items"), job.path("references"))
