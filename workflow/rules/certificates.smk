rule posterior:
    """Fit a PAC-Bayes posterior, from the trained weights and on examples that its prior never saw."""
    input:
        start=plan.input("start"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        posterior=f"{CACHE}/posterior/{{key}}.h5",
    log:
        f"{LOGS}/posterior/{{key}}.log",
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
        gpu=plan.gpu,
    script:
        "../../scripts/posterior.py"


rule monte_carlo:
    """Estimate the stochastic network's error, on the scored examples and on the test set."""
    input:
        posterior=plan.input("posterior"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        estimate=f"{CACHE}/monte_carlo/{{key}}.h5",
    log:
        f"{LOGS}/monte_carlo/{{key}}.log",
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
        gpu=plan.gpu,
    script:
        "../../scripts/monte_carlo.py"


rule premises:
    """Look for repeated or rescaled inputs, a trained prior, and a model that mixes its inputs."""
    input:
        source=plan.input("source"),
        initial=plan.input("initial"),
        checkpoint=plan.input("checkpoint"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        checked=f"{CACHE}/premises/{{key}}.h5",
    log:
        f"{LOGS}/premises/{{key}}.log",
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    script:
        "../../scripts/premises.py"


rule certify:
    """Apply the theorem. A new δ or theorem reruns only this."""
    input:
        posterior=plan.input("posterior"),
        estimate=plan.input("estimate"),
        premises=plan.input("premises"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        rows=f"{CACHE}/certify/{{key}}.h5",
    log:
        f"{LOGS}/certify/{{key}}.log",
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    script:
        "../../scripts/certify.py"


rule hold_out:
    """Bound a trained network's error by its errors on the test set."""
    input:
        checkpoint=plan.input("checkpoint"),
        premises=plan.input("premises"),
        dataset=plan.input("dataset"),
    output:
        rows=f"{CACHE}/hold_out/{{key}}.h5",
    log:
        f"{LOGS}/hold_out/{{key}}.log",
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
        gpu=plan.gpu,
    script:
        "../../scripts/hold_out.py"


rule gibbs:
    """Draw networks from the Gibbs posterior around Entropy-SGLD's weights."""
    input:
        checkpoint=plan.input("checkpoint"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        gibbs=f"{CACHE}/gibbs/{{key}}.h5",
    log:
        f"{LOGS}/gibbs/{{key}}.log",
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
        gpu=plan.gpu,
    script:
        "../../scripts/gibbs.py"


rule private_bound:
    """Estimate both bounds for a differentially private prior."""
    input:
        gibbs=plan.input("gibbs"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        rows=f"{CACHE}/private_bound/{{key}}.h5",
    log:
        f"{LOGS}/private_bound/{{key}}.log",
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    script:
        "../../scripts/private_bound.py"
