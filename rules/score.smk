# One rule for each benchmark, so that one process scores all its systems.
for name, benchmark in plan.config.benchmarks.items():

    rule:
        name:
            plan.rule_name("score", name)
        input:
            settings=plan.settings.score(name),
            blind=f"{name}/items.parquet",
            references=f"{name}/references.parquet",
            grades=f"{name}/{benchmark.grades_file}",
            responses=plan.tables(name, "responses"),
        output:
            plan.tables(name, "scores"),
        log:
            f"logs/{name}/score.log",
        localrule: True
        conda:
            "../envs/workflow.yaml"
        resources:
            mem_mb=plan.growing(2000),
            runtime=plan.growing(30),
        params:
            script=plan.script("score"),
        shell:
            "{params.script:q} {input.settings:q} --log {log:q} --items {input.blind:q} --grades {input.grades:q}"
            " --references {input.references:q} --responses {input.responses:q} --scores {output:q}"
