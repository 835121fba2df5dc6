from avtempo.job import Job
from avtempo.stages.gather import gather

with Job("shards", "responses") as job:
    gather(job.paths("shards"), job.path("responses"))
