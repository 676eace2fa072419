rule measure:
    """Take a trained network's margins, errors and norms, so that formulas need no weights."""
    input:
        **plan.files("checkpoint", "sample", "dataset"),
    output:
        f"{CACHE}/measure/{{key}}.h5",
    log:
        f"{LOGS}/measure/{{key}}.log",
    group:
        plan.bundle("measure")
    localrule: plan.is_local("measure")
    threads: plan.threads
    resources:
        **plan.resources_with_gpu,
    shell:
        f"{RUN} measure {{wildcards.key}}"


rule bounds:
    """Evaluate the built-in bounds of one run."""
    input:
        **plan.files("measured", "premises"),
    output:
        f"{CACHE}/bounds/{{key}}.h5",
    log:
        f"{LOGS}/bounds/{{key}}.log",
    group:
        plan.bundle("bounds")
    localrule: plan.is_local("bounds")
    resources:
        **plan.resources,
    shell:
        f"{RUN} bounds {{wildcards.key}}"


rule margin_histogram:
    """Count one run's training and test margins in the same bins."""
    input:
        **plan.files("measured"),
    output:
        f"{CACHE}/margin_histogram/{{key}}.h5",
    log:
        f"{LOGS}/margin_histogram/{{key}}.log",
    group:
        plan.bundle("margin_histogram")
    localrule: plan.is_local("margin_histogram")
    resources:
        **plan.resources,
    shell:
        f"{RUN} margin_histogram {{wildcards.key}}"


rule flatness:
    """Score one network under growing noise on its weights."""
    input:
        **plan.files("checkpoint", "sample", "dataset"),
    output:
        f"{CACHE}/flatness/{{key}}.h5",
    log:
        f"{LOGS}/flatness/{{key}}.log",
    group:
        plan.bundle("flatness")
    localrule: plan.is_local("flatness")
    threads: plan.threads
    resources:
        **plan.resources_with_gpu,
    shell:
        f"{RUN} flatness {{wildcards.key}}"


rule two_solutions:
    """Compare two networks from one initialisation, and score the line between them."""
    input:
        **plan.files("checkpoint", "other", "sample", "dataset"),
    output:
        f"{CACHE}/two_solutions/{{key}}.h5",
    log:
        f"{LOGS}/two_solutions/{{key}}.log",
    group:
        plan.bundle("two_solutions")
    localrule: plan.is_local("two_solutions")
    threads: plan.threads
    resources:
        **plan.resources_with_gpu,
    shell:
        f"{RUN} two_solutions {{wildcards.key}}"


rule complexity:
    """Evaluate one group of complexity measures on one network."""
    input:
        **plan.files("checkpoint", "sample", "dataset"),
    output:
        f"{CACHE}/complexity/{{key}}.h5",
    log:
        f"{LOGS}/complexity/{{key}}.log",
    group:
        plan.bundle("complexity")
    localrule: plan.is_local("complexity")
    threads: plan.threads
    resources:
        **plan.resources_with_gpu,
    shell:
        f"{RUN} complexity {{wildcards.key}}"


rule own_measure:
    """Evaluate a user's own function on one network, as a bound or as a complexity measure."""
    input:
        **plan.files("measured", "checkpoint", "sample", "dataset"),
    output:
        f"{CACHE}/own_measure/{{key}}.h5",
    log:
        f"{LOGS}/own_measure/{{key}}.log",
    group:
        plan.bundle("own_measure")
    localrule: plan.is_local("own_measure")
    threads: plan.threads
    resources:
        **plan.resources,
    shell:
        f"{RUN} own_measure {{wildcards.key}}"


rule s_prime:
    """Mirror a training set. S′ depends on no network, so all models trained on it share it."""
    input:
        **plan.files("sample", "dataset"),
    output:
        f"{CACHE}/s_prime/{{key}}.h5",
    log:
        f"{LOGS}/s_prime/{{key}}.log",
    group:
        plan.bundle("s_prime")
    localrule: plan.is_local("s_prime")
    resources:
        **plan.resources,
    shell:
        f"{RUN} s_prime {{wildcards.key}}"


rule stochastic_s_prime:
    """Estimate the stochastic network's error on S′."""
    input:
        **plan.files("s_prime", "posterior"),
    output:
        f"{CACHE}/stochastic_s_prime/{{key}}.h5",
    log:
        f"{LOGS}/stochastic_s_prime/{{key}}.log",
    group:
        plan.bundle("stochastic_s_prime")
    localrule: plan.is_local("stochastic_s_prime")
    threads: plan.threads
    resources:
        **plan.resources_with_gpu,
    shell:
        f"{RUN} stochastic_s_prime {{wildcards.key}}"


rule score_s_prime:
    """Score a trained network on S′, beside its rotated surrogate and its stochastic network."""
    input:
        **plan.files("s_prime", "checkpoint", "measured", "stochastic", "certified"),
        **plan.files("sample", "dataset"),
    output:
        f"{CACHE}/score_s_prime/{{key}}.h5",
    log:
        f"{LOGS}/score_s_prime/{{key}}.log",
    group:
        plan.bundle("score_s_prime")
    localrule: plan.is_local("score_s_prime")
    threads: plan.threads
    resources:
        **plan.resources_with_gpu,
    shell:
        f"{RUN} score_s_prime {{wildcards.key}}"


rule slices:
    """Find the predicted class on planes through pairs of training points and of test points."""
    input:
        **plan.files("checkpoint", "sample", "dataset"),
    output:
        f"{CACHE}/slices/{{key}}.h5",
    log:
        f"{LOGS}/slices/{{key}}.log",
    group:
        plan.bundle("slices")
    localrule: plan.is_local("slices")
    threads: plan.threads
    resources:
        **plan.resources_with_gpu,
    shell:
        f"{RUN} slices {{wildcards.key}}"
