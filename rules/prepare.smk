rule prepare:
    """Decode and cut one shard's videos, once for all systems."""
    input:
        settings=plan.settings.prepare,
        blind="{benchmark}/items.parquet",
        media="{benchmark}/media.parquet",
        room=plan.room_for,
    output:
        "{benchmark}/_prepared/{shard}.parquet",
    log:
        "logs/{benchmark}/prepare-{shard}.log",
    conda:
        "../envs/workflow.yaml"
    threads: plan.prepare_threads
    resources:
        **plan.sizing.of("prepare"),
    params:
        script=plan.script("prepare"),
    shell:
        "{params.script:q} {input.settings:q} --log {log:q} --threads {threads} --items {input.blind:q}"
        " --media {input.media:q} --prepared {output:q}"


rule drop:
    """With `drop_prepared`, delete one shard's prepared media once every system has used it."""
    input:
        settings=plan.settings.drop,
        media="{benchmark}/media.parquet",
        prepared="{benchmark}/_prepared/{shard}.parquet",
        used=plan.users_of,
    output:
        "{benchmark}/_prepared/{shard}.dropped",
    log:
        "logs/{benchmark}/drop-{shard}.log",
    priority: 1
    localrule: True
    conda:
        "../envs/workflow.yaml"
    resources:
        mem_mb=plan.growing(1000),
        runtime=plan.growing(30),
    params:
        script=plan.script("drop"),
    shell:
        "{params.script:q} {input.settings:q} --log {log:q} --media {input.media:q} --done {output:q}"


rule transcribe:
    """Read one shard's captions, or recognize its speech."""
    input:
        settings=plan.settings.transcribe,
        blind="{benchmark}/items.parquet",
        media="{benchmark}/media.parquet",
        checked=ancient(plan.free_checks),
    output:
        "{benchmark}/_transcripts/{shard}.parquet",
    log:
        "logs/{benchmark}/transcribe-{shard}.log",
    conda:
        "../envs/workflow.yaml"
    threads: plan.sizing.threads("transcribe")
    resources:
        **plan.sizing.of("transcribe"),
    params:
        script=plan.script("transcribe"),
    shell:
        "{params.script:q} {input.settings:q} --log {log:q} --items {input.blind:q} --media {input.media:q}"
        " --transcripts {output:q}"
