rule normalize:
    """Turn every system's replies into canonical answers. The references are no input."""
    input:
        settings=plan.settings.grade,
        blind="{graded}/items.parquet",
        responses=plan.responses,
    output:
        "{graded}/normalized.parquet",
    log:
        "logs/{graded}/normalize.log",
    conda:
        "../envs/workflow.yaml"
    threads: plan.sizing.threads("normalize")
    resources:
        **plan.sizing.of("normalize"),
    params:
        script=plan.script("grade"),
    shell:
        "{params.script:q} {input.settings:q} --log {log:q} --items {input.blind:q} --responses {input.responses:q}"
        " --grades {output:q}"


rule judge:
    """Have every system's responses judged against the references."""
    input:
        settings=plan.settings.grade,
        blind="{graded}/items.parquet",
        references="{graded}/references.parquet",
        media=plan.media_for_judge,
        responses=plan.responses,
    output:
        "{graded}/verdicts.parquet",
    log:
        "logs/{graded}/judge.log",
    conda:
        "../envs/workflow.yaml"
    threads: plan.sizing.threads("judge")
    resources:
        **plan.sizing.of("judge"),
    params:
        script=plan.script("grade"),
    shell:
        "{params.script:q} {input.settings:q} --log {log:q} --items {input.blind:q} --responses {input.responses:q}"
        " --references {input.references:q} --media {input.media:q} --grades {output:q}"
