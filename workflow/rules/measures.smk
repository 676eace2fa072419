rule measure:
    """Take a trained network's margins, errors and norms, so that formulas need no weights."""
    input:
        checkpoint=plan.input("checkpoint"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        measured=f"{CACHE}/measure/{{key}}.h5",
    log:
        f"{LOGS}/measure/{{key}}.log",
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
        gpu=plan.gpu,
    script:
        "../../scripts/measure.py"


rule bounds:
    """Evaluate the built-in bounds of one run."""
    input:
        measured=plan.input("measured"),
        premises=plan.input("premises"),
    output:
        rows=f"{CACHE}/bounds/{{key}}.h5",
    log:
        f"{LOGS}/bounds/{{key}}.log",
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    script:
        "../../scripts/bounds.py"


rule own_bound:
    """Evaluate a user's own bound on one run's weights."""
    input:
        measured=plan.input("measured"),
        checkpoint=plan.input("checkpoint"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        rows=f"{CACHE}/own_bound/{{key}}.h5",
    log:
        f"{LOGS}/own_bound/{{key}}.log",
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    script:
        "../../scripts/own_bound.py"


rule margin_histogram:
    """Count one run's training and test margins in the same bins."""
    input:
        measured=plan.input("measured"),
    output:
        rows=f"{CACHE}/margin_histogram/{{key}}.h5",
    log:
        f"{LOGS}/margin_histogram/{{key}}.log",
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    script:
        "../../scripts/margin_histogram.py"


rule flatness:
    """Score one network under growing noise on its weights."""
    input:
        checkpoint=plan.input("checkpoint"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        rows=f"{CACHE}/flatness/{{key}}.h5",
    log:
        f"{LOGS}/flatness/{{key}}.log",
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
        gpu=plan.gpu,
    script:
        "../../scripts/flatness.py"


rule trajectory:
    """Score a run's snapshots and its final weights."""
    input:
        checkpoint=plan.input("checkpoint"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        rows=f"{CACHE}/trajectory/{{key}}.h5",
    log:
        f"{LOGS}/trajectory/{{key}}.log",
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
        gpu=plan.gpu,
    script:
        "../../scripts/trajectory.py"


rule two_solutions:
    """Compare two networks from one initialisation, and score the line between them."""
    input:
        checkpoint=plan.input("checkpoint"),
        other=plan.input("other"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        rows=f"{CACHE}/two_solutions/{{key}}.h5",
    log:
        f"{LOGS}/two_solutions/{{key}}.log",
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
        gpu=plan.gpu,
    script:
        "../../scripts/two_solutions.py"


rule complexity:
    """Evaluate one group of complexity measures on one network."""
    input:
        checkpoint=plan.input("checkpoint"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        rows=f"{CACHE}/complexity/{{key}}.h5",
    log:
        f"{LOGS}/complexity/{{key}}.log",
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
        gpu=plan.gpu,
    script:
        "../../scripts/complexity.py"


rule own_measure:
    """Evaluate a user's own measure on one network."""
    input:
        measured=plan.input("measured"),
        checkpoint=plan.input("checkpoint"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        rows=f"{CACHE}/own_measure/{{key}}.h5",
    log:
        f"{LOGS}/own_measure/{{key}}.log",
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    script:
        "../../scripts/own_measure.py"
