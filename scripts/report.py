from avtempo.job import Job
from avtempo.stages.report import report

with Job() as job:
    report(job.config)
