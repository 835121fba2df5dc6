from avtempo.stages.together import infer_together
from avtempo.workflow.job import Job

with Job("items", "members", "done") as job:
    infer_together(job.label, job.members, job.path("items"), job.path("done"))
