rule posterior:
    """Fit a PAC-Bayes posterior, from the trained weights and on examples that its prior never saw."""
    input:
        start=plan.input("start"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        f"{CACHE}/posterior/{{key}}.h5",
    log:
        f"{LOGS}/posterior/{{key}}.log",
    group:
        plan.bundle("posterior")
    localrule: plan.is_local("posterior")
    threads: plan.threads
    resources:
        **plan.resources_with_gpu,
    shell:
        f"{RUN} posterior {{wildcards.key}}"


rule monte_carlo:
    """Estimate the stochastic network's error, on the scored examples and on the test set."""
    input:
        posterior=plan.input("posterior"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        f"{CACHE}/monte_carlo/{{key}}.h5",
    log:
        f"{LOGS}/monte_carlo/{{key}}.log",
    group:
        plan.bundle("monte_carlo")
    localrule: plan.is_local("monte_carlo")
    threads: plan.threads
    resources:
        **plan.resources_with_gpu,
    shell:
        f"{RUN} monte_carlo {{wildcards.key}}"


rule premises:
    """Look for repeated or rescaled inputs, a trained prior, and a model that mixes its inputs."""
    input:
        source=plan.input("source"),
        initial=plan.input("initial"),
        checkpoint=plan.input("checkpoint"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        f"{CACHE}/premises/{{key}}.h5",
    log:
        f"{LOGS}/premises/{{key}}.log",
    group:
        plan.bundle("premises")
    localrule: plan.is_local("premises")
    resources:
        **plan.resources,
    shell:
        f"{RUN} premises {{wildcards.key}}"


rule certify:
    """Apply the theorem. A new δ or theorem reruns only this."""
    input:
        posterior=plan.input("posterior"),
        estimate=plan.input("estimate"),
        premises=plan.input("premises"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        f"{CACHE}/certify/{{key}}.h5",
    log:
        f"{LOGS}/certify/{{key}}.log",
    group:
        plan.bundle("certify")
    localrule: plan.is_local("certify")
    resources:
        **plan.resources,
    shell:
        f"{RUN} certify {{wildcards.key}}"


rule hold_out:
    """Bound a trained network's error by its errors on the test set."""
    input:
        checkpoint=plan.input("checkpoint"),
        premises=plan.input("premises"),
        dataset=plan.input("dataset"),
    output:
        f"{CACHE}/hold_out/{{key}}.h5",
    log:
        f"{LOGS}/hold_out/{{key}}.log",
    group:
        plan.bundle("hold_out")
    localrule: plan.is_local("hold_out")
    threads: plan.threads
    resources:
        **plan.resources_with_gpu,
    shell:
        f"{RUN} hold_out {{wildcards.key}}"


rule gibbs:
    """Draw networks from the Gibbs posterior around Entropy-SGLD's weights."""
    input:
        checkpoint=plan.input("checkpoint"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        f"{CACHE}/gibbs/{{key}}.h5",
    log:
        f"{LOGS}/gibbs/{{key}}.log",
    group:
        plan.bundle("gibbs")
    localrule: plan.is_local("gibbs")
    threads: plan.threads
    resources:
        **plan.resources_with_gpu,
    shell:
        f"{RUN} gibbs {{wildcards.key}}"


rule private_bound:
    """Estimate both bounds for a differentially private prior."""
    input:
        gibbs=plan.input("gibbs"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        f"{CACHE}/private_bound/{{key}}.h5",
    log:
        f"{LOGS}/private_bound/{{key}}.log",
    group:
        plan.bundle("private_bound")
    localrule: plan.is_local("private_bound")
    resources:
        **plan.resources,
    shell:
        f"{RUN} private_bound {{wildcards.key}}"
