rule initialise:
    """Draw the initial weights from the seed, or read them from a file. They depend on no data."""
    output:
        initial=f"{CACHE}/initialise/{{key}}.h5",
    log:
        f"{LOGS}/initialise/{{key}}.log",
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    script:
        "../../scripts/initialise.py"


rule train:
    """Train one network, and keep its initial and final weights and its learning curve."""
    input:
        initial=plan.input("initial"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        checkpoint=f"{CACHE}/train/{{key}}.h5",
    log:
        f"{LOGS}/train/{{key}}.log",
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
        gpu=plan.gpu,
    script:
        "../../scripts/train.py"


rule import_checkpoint:
    """Read a network that was trained elsewhere, without running any pickled code."""
    input:
        initial=plan.input("initial"),
        sample=plan.input("sample"),
    output:
        checkpoint=f"{CACHE}/import_checkpoint/{{key}}.h5",
    log:
        f"{LOGS}/import_checkpoint/{{key}}.log",
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    script:
        "../../scripts/import_checkpoint.py"


rule snapshot:
    """Take the weights after one epoch out of a training run, as a checkpoint of their own."""
    input:
        checkpoint=plan.input("checkpoint"),
    output:
        checkpoint=f"{CACHE}/snapshot/{{key}}.h5",
    log:
        f"{LOGS}/snapshot/{{key}}.log",
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    script:
        "../../scripts/snapshot.py"
