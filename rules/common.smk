wildcard_constraints:
    benchmark=plan.pattern(plan.origins),
    graded=plan.pattern(plan.config.benchmarks),
    system=plan.pattern(plan.config.systems),
    shard=r"\d+",


onstart:
    plan.hooks.begin()


onsuccess:
    plan.hooks.succeeded()


onerror:
    plan.hooks.failed()
