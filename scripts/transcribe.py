from avtempo.job import Job
from avtempo.stages.transcribe import transcribe

with Job("items", "media", "transcripts") as job:
    transcribe(job.task, job.path("items"), job.path("media"), job.path("transcripts"))
