rule infer:
    """Put one shard's items to one system. The references are no input."""
    input:
        unpack(plan.what_a_system_sees),
        settings=plan.settings.infer,
        blind="{benchmark}/items.parquet",
    output:
        "{benchmark}/{system}/shards/{shard}.parquet",
    log:
        "logs/{benchmark}/infer-{system}-{shard}.log",
    priority: 1
    conda:
        "../envs/workflow.yaml"
    threads: plan.sizing.threads("infer")
    resources:
        **plan.sizing.of("infer"),
    params:
        script=plan.script("infer"),
    shell:
        "{params.script:q} {input.settings:q} --log {log:q} --items {input.blind:q} --media {input.media:q}"
        " --transcripts {input.transcripts:q} --responses {output:q}"


rule gather:
    """Join a system's shards. A single one is copied, which saves starting Python."""
    input:
        settings=plan.settings.gather,
        shards=plan.shards,
    output:
        "{benchmark}/{system}/responses.parquet",
    log:
        "logs/{benchmark}/gather-{system}.log",
    localrule: True
    conda:
        "../envs/workflow.yaml"
    resources:
        mem_mb=plan.growing(2000),
        runtime=plan.growing(20),
    params:
        script=plan.script("gather"),
        parts=lambda wildcards: len(plan.shards(wildcards)),
    shell:
        "if [ {params.parts} = 1 ]; then cp {input.shards:q} {output:q}.part 2>{log:q}"
        " && mv {output:q}.part {output:q}; else"
        " {params.script:q} {input.settings:q} --log {log:q} --shards {input.shards:q} --responses {output:q}; fi"
