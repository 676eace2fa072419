rule measure:
    """Take a trained network's margins, errors and norms, so that formulas need no weights."""
    input:
        checkpoint=plan.input("checkpoint"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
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
        measured=plan.input("measured"),
        premises=plan.input("premises"),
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


rule own_bound:
    """Evaluate a user's own bound on one run's weights."""
    input:
        measured=plan.input("measured"),
        checkpoint=plan.input("checkpoint"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        f"{CACHE}/own_bound/{{key}}.h5",
    log:
        f"{LOGS}/own_bound/{{key}}.log",
    group:
        plan.bundle("own_bound")
    localrule: plan.is_local("own_bound")
    threads: plan.threads
    resources:
        **plan.resources,
    shell:
        f"{RUN} own_bound {{wildcards.key}}"


rule margin_histogram:
    """Count one run's training and test margins in the same bins."""
    input:
        measured=plan.input("measured"),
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
        checkpoint=plan.input("checkpoint"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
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
        checkpoint=plan.input("checkpoint"),
        other=plan.input("other"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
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
        checkpoint=plan.input("checkpoint"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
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
    """Evaluate a user's own measure on one network."""
    input:
        measured=plan.input("measured"),
        checkpoint=plan.input("checkpoint"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        f"{CACHE}/own_measure/{{key}}.h5",
    log:
        f"{LOGS}/own_measure/{{key}}.log",
    group:
        plan.bundle("own_measure")
    localrule: plan.is_local("own_measure")
    resources:
        **plan.resources,
    shell:
        f"{RUN} own_measure {{wildcards.key}}"
