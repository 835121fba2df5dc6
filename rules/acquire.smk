rule acquire:
    """Find or fetch each media file, then hash, probe and check it."""
    input:
        settings=plan.settings.acquire,
        blind="{benchmark}/items.parquet",
    output:
        media="{benchmark}/media.parquet",
        manifest="{benchmark}/media.sha256",
    log:
        "logs/{benchmark}/acquire.log",
    localrule: True
    conda:
        "../envs/workflow.yaml"
    resources:
        mem_mb=plan.growing(2000),
        runtime=plan.growing(1440),
    params:
        script=plan.script("acquire"),
    shell:
        "{params.script:q} {input.settings:q} --log {log:q} --items {input.blind:q}"
        " --media {output.media:q} --manifest {output.manifest:q}"
