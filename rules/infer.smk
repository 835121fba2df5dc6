# Put one shard's items to one system. The references are no input.
for placed in plan.placements("infer"):

    rule:
        name:
            placed.name
        input:
            unpack(plan.what_a_system_sees),
            settings=plan.settings("infer"),
            ready=plan.ready("infer"),
            blind=plan.path("{benchmark}/items.parquet"),
        output:
            plan.path("{benchmark}/{system}/shards/{shard}.parquet"),
        log:
            plan.path("logs/{benchmark}/infer-{system}-{shard}.log"),
        wildcard_constraints:
            system=plan.pattern(placed.subjects),
        priority: placed.priority
        localrule: placed.on_submit_host
        conda:
            plan.environment
        threads: placed.threads
        resources:
            **placed.resources,
        params:
            script=plan.script("infer"),
            made=plan.made_together,
        shell:
            "if [ -e {params.made:q} ]; then mv {params.made:q} {output:q} 2>{log:q}; else"
            " {params.script:q} {input.settings:q} --log {log:q} --items {input.blind:q} --media {input.media:q}"
            " --transcripts {input.transcripts:q} --responses {output:q}; fi"


# On one machine, do the work of several `infer` jobs that call the same models, in one process.
for placed in plan.placements("together"):

    rule:
        name:
            placed.name
        input:
            unpack(plan.what_members_see),
            settings=plan.settings("infer"),
            blind=plan.path("{benchmark}/items.parquet"),
        output:
            plan.path(".avtempo/together/{benchmark}/infer/{system}/{shard}.done"),
        log:
            plan.path("logs/{benchmark}/infer-{system}-{shard}.log"),
        wildcard_constraints:
            system=plan.pattern(placed.subjects),
        priority: placed.priority
        localrule: True
        conda:
            plan.environment
        threads: placed.threads
        resources:
            **placed.resources,
        params:
            script=plan.script("together"),
        shell:
            "{params.script:q} {input.settings:q} --log {log:q} --items {input.blind:q} --members {input.members:q}"
            " --done {output:q}"


rule gather:
    """Join a system's shards. A single one is copied, which saves starting Python."""
    input:
        settings=plan.settings("gather"),
        shards=plan.shards,
    output:
        plan.path("{benchmark}/{system}/responses.parquet"),
    log:
        plan.path("logs/{benchmark}/gather-{system}.log"),
    localrule: True
    conda:
        plan.environment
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
