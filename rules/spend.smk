rule spend:
    """Ask for the replies of all jobs that share a max_cost, video by video. The references are no input."""
    input:
        unpack(plan.what_sharers_see),
        settings=plan.spend_settings,
    output:
        ".avtempo/spent/{capped}",
    log:
        "logs/spend-{capped}.log",
    wildcard_constraints:
        capped=plan.pattern(plan.sharing),
    priority: 1
    conda:
        "../envs/workflow.yaml"
    threads: plan.sizing.threads("spend")
    resources:
        **plan.sizing.of("spend"),
    params:
        script=plan.script("spend"),
    shell:
        "{params.script:q} {input.settings:q} --log {log:q} --done {output:q}"
