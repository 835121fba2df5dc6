rule acquire:
    """Find or fetch each media file, then hash, probe and check it."""
    input:
        settings=plan.settings("acquire"),
        blind=plan.path("{benchmark}/items.parquet"),
        references=plan.path("{benchmark}/references.parquet"),
    output:
        media=plan.path("{benchmark}/media.parquet"),
        manifest=plan.path("{benchmark}/media.sha256"),
    log:
        plan.path("logs/{benchmark}/acquire.log"),
    localrule: True
    conda:
        plan.environment
    resources:
        mem_mb=plan.growing(2000),
        runtime=plan.growing(1440),
    params:
        script=plan.script("acquire"),
    shell:
        "{params.script:q} {input.settings:q} --log {log:q} --items {input.blind:q}"
        " --references {input.references:q} --media {output.media:q} --manifest {output.manifest:q}"
