from avtempo.config.stored import store_config
from avtempo.stages.report import report
from avtempo.workflow import history
from avtempo.workflow.job import Job

with Job() as job:
    report(job.config)
    store_config(job.config)
    history.keep(job.results)
    job.reported()
