rule pick_to_learn:
    """Learn from picked examples alone, and keep the round that compresses the sample best."""
    input:
        initial=plan.input("initial"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        predictor=f"{CACHE}/pick_to_learn/{{key}}.h5",
    log:
        f"{LOGS}/pick_to_learn/{{key}}.log",
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    script:
        "../../scripts/pick_to_learn.py"


rule code_length:
    """Find a network that few bytes describe, and count its errors."""
    input:
        initial=plan.input("initial"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        predictor=f"{CACHE}/code_length/{{key}}.h5",
    log:
        f"{LOGS}/code_length/{{key}}.log",
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    script:
        "../../scripts/code_length.py"


rule count_bound:
    """Apply the theorem to a predictor's picks or bits. A new δ or grid reruns only this."""
    input:
        predictor=plan.input("predictor"),
        premises=plan.input("premises"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        rows=f"{CACHE}/count_bound/{{key}}.h5",
    log:
        f"{LOGS}/count_bound/{{key}}.log",
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    script:
        "../../scripts/count_bound.py"


rule disagreement:
    """Certify the trained network by how seldom a certified surrogate differs from it."""
    input:
        checkpoint=plan.input("checkpoint"),
        surrogate=plan.input("surrogate"),
        predictor=plan.input("predictor"),
        premises=plan.input("premises"),
        dataset=plan.input("dataset"),
    output:
        rows=f"{CACHE}/disagreement/{{key}}.h5",
    log:
        f"{LOGS}/disagreement/{{key}}.log",
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    script:
        "../../scripts/disagreement.py"
