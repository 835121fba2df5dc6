wildcard_constraints:
    benchmark=plan.pattern(plan.origins),
    graded=plan.pattern(plan.config.benchmarks),
    system=plan.pattern(plan.config.systems),
    shard=r"\d+",


onstart:
    plan.begin()


onsuccess:
    plan.show_summary()


onerror:
    plan.show_failures()
