rule fetch:
    """Find or download a public data set, and check it against its checksums."""
    output:
        fetched=f"{CACHE}/fetch/{{key}}.h5",
    log:
        f"{LOGS}/fetch/{{key}}.log",
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    script:
        "../../scripts/fetch.py"


rule dataset:
    """Make what all runs on a data set share: the test set, and any pool of training examples."""
    input:
        fetched=plan.input("fetched"),
    output:
        dataset=f"{CACHE}/dataset/{{key}}.h5",
    log:
        f"{LOGS}/dataset/{{key}}.log",
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    script:
        "../../scripts/dataset.py"


rule features:
    """Pass a data set through a front end. Later stages take the result as their data set."""
    input:
        dataset=plan.input("dataset"),
    output:
        features=f"{CACHE}/features/{{key}}.h5",
    log:
        f"{LOGS}/features/{{key}}.log",
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
        gpu=plan.gpu,
    script:
        "../../scripts/features.py"


rule sample:
    """Draw one training set: afresh from a distribution, or as indices into a pool."""
    output:
        sample=f"{CACHE}/sample/{{key}}.h5",
    log:
        f"{LOGS}/sample/{{key}}.log",
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    script:
        "../../scripts/sample.py"
