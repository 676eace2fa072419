rule initialise:
    """Draw the initial weights from the seed, or read them from a file. They depend on no data."""
    output:
        f"{CACHE}/initialise/{{key}}.h5",
    log:
        f"{LOGS}/initialise/{{key}}.log",
    group:
        plan.bundle("initialise")
    localrule: plan.is_local("initialise")
    resources:
        **plan.resources,
    shell:
        f"{RUN} initialise {{wildcards.key}}"


rule train:
    """Train one network, and keep its initial and final weights and its learning curve."""
    input:
        **plan.files("initial", "sample", "dataset"),
    output:
        f"{CACHE}/train/{{key}}.h5",
    log:
        f"{LOGS}/train/{{key}}.log",
    group:
        plan.bundle("train")
    localrule: plan.is_local("train")
    threads: plan.threads
    resources:
        **plan.resources_with_gpu,
    shell:
        f"{RUN} train {{wildcards.key}}"


rule import_checkpoint:
    """Read a network that was trained elsewhere, without running any pickled code."""
    input:
        **plan.files("initial", "sample"),
    output:
        f"{CACHE}/import_checkpoint/{{key}}.h5",
    log:
        f"{LOGS}/import_checkpoint/{{key}}.log",
    group:
        plan.bundle("import_checkpoint")
    localrule: plan.is_local("import_checkpoint")
    resources:
        **plan.resources,
    shell:
        f"{RUN} import_checkpoint {{wildcards.key}}"


rule snapshot:
    """Take the weights after one epoch out of a training run, as a checkpoint of their own."""
    input:
        **plan.files("checkpoint"),
    output:
        f"{CACHE}/snapshot/{{key}}.h5",
    log:
        f"{LOGS}/snapshot/{{key}}.log",
    group:
        plan.bundle("snapshot")
    localrule: plan.is_local("snapshot")
    resources:
        **plan.resources,
    shell:
        f"{RUN} snapshot {{wildcards.key}}"
