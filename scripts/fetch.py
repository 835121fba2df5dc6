from avtempo.job import Job
from avtempo.stages.fetch import fetch

with Job() as job:
    fetch(job.config)
