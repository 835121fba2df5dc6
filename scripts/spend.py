from avtempo.job import Job
from avtempo.stages.spend import spend

with Job("done") as job:
    spend(job.settings(), job.path("done"))
