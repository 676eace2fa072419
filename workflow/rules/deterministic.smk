rule pick_to_learn:
    """Learn from picked examples alone, and keep the round that compresses the sample best."""
    input:
        initial=plan.input("initial"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        f"{CACHE}/pick_to_learn/{{key}}.h5",
    log:
        f"{LOGS}/pick_to_learn/{{key}}.log",
    group:
        plan.bundle("pick_to_learn")
    localrule: plan.is_local("pick_to_learn")
    threads: plan.threads
    resources:
        **plan.resources,
    shell:
        f"{RUN} pick_to_learn {{wildcards.key}}"


rule code_length:
    """Find a network that few bytes describe, and count its errors."""
    input:
        initial=plan.input("initial"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        f"{CACHE}/code_length/{{key}}.h5",
    log:
        f"{LOGS}/code_length/{{key}}.log",
    group:
        plan.bundle("code_length")
    localrule: plan.is_local("code_length")
    threads: plan.threads
    resources:
        **plan.resources,
    shell:
        f"{RUN} code_length {{wildcards.key}}"


rule count_bound:
    """Apply the theorem to a predictor's picks or bits. A new δ or grid reruns only this."""
    input:
        predictor=plan.input("predictor"),
        premises=plan.input("premises"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        f"{CACHE}/count_bound/{{key}}.h5",
    log:
        f"{LOGS}/count_bound/{{key}}.log",
    group:
        plan.bundle("count_bound")
    localrule: plan.is_local("count_bound")
    resources:
        **plan.resources,
    shell:
        f"{RUN} count_bound {{wildcards.key}}"


rule disagreement:
    """Certify the trained network by how seldom a certified surrogate differs from it."""
    input:
        checkpoint=plan.input("checkpoint"),
        surrogate=plan.input("surrogate"),
        predictor=plan.input("predictor"),
        premises=plan.input("premises"),
        dataset=plan.input("dataset"),
    output:
        f"{CACHE}/disagreement/{{key}}.h5",
    log:
        f"{LOGS}/disagreement/{{key}}.log",
    group:
        plan.bundle("disagreement")
    localrule: plan.is_local("disagreement")
    threads: plan.threads
    resources:
        **plan.resources,
    shell:
        f"{RUN} disagreement {{wildcards.key}}"
