rule report:
    """Totals, intervals and comparisons, as tables and as a page."""
    input:
        settings=plan.settings.report,
        scores=plan.all_scores,
    output:
        "report/metrics.parquet",
        "report/metrics.csv",
        "report/summary.txt",
        "report/index.html",
    log:
        "logs/report.log",
    localrule: True
    conda:
        "../envs/workflow.yaml"
    resources:
        mem_mb=plan.growing(2000),
        runtime=plan.growing(30),
    params:
        script=plan.script("report"),
    shell:
        "{params.script:q} {input.settings:q} --log {log:q}"
