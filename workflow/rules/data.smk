rule fetch:
    """Find or download a public data set, and check it against its checksums."""
    output:
        f"{CACHE}/fetch/{{key}}.h5",
    log:
        f"{LOGS}/fetch/{{key}}.log",
    group:
        plan.bundle("fetch")
    localrule: plan.is_local("fetch")
    resources:
        **plan.resources,
    shell:
        f"{RUN} fetch {{wildcards.key}}"


rule dataset:
    """Make what all runs on a data set share: the test set, and any pool of training examples."""
    input:
        **plan.files("fetched"),
    output:
        f"{CACHE}/dataset/{{key}}.h5",
    log:
        f"{LOGS}/dataset/{{key}}.log",
    group:
        plan.bundle("dataset")
    localrule: plan.is_local("dataset")
    resources:
        **plan.resources,
    shell:
        f"{RUN} dataset {{wildcards.key}}"


rule features:
    """Pass a data set through a front end. Later stages take the result as their data set."""
    input:
        **plan.files("dataset"),
    output:
        f"{CACHE}/features/{{key}}.h5",
    log:
        f"{LOGS}/features/{{key}}.log",
    group:
        plan.bundle("features")
    localrule: plan.is_local("features")
    threads: plan.threads
    resources:
        **plan.resources_with_gpu,
    shell:
        f"{RUN} features {{wildcards.key}}"


rule sample:
    """Draw one training set: afresh from a distribution, or as indices into a pool."""
    output:
        f"{CACHE}/sample/{{key}}.h5",
    log:
        f"{LOGS}/sample/{{key}}.log",
    group:
        plan.bundle("sample")
    localrule: plan.is_local("sample")
    resources:
        **plan.resources,
    shell:
        f"{RUN} sample {{wildcards.key}}"
