rule s_prime:
    """Mirror a training set. S′ depends on no network, so all models trained on it share it."""
    input:
        sample=plan.input("sample"),
    output:
        s_prime=f"{CACHE}/s_prime/{{key}}.h5",
    log:
        f"{LOGS}/s_prime/{{key}}.log",
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    script:
        "../../scripts/s_prime.py"


rule stochastic_s_prime:
    """Estimate the stochastic network's error on S′."""
    input:
        s_prime=plan.input("s_prime"),
        posterior=plan.input("posterior"),
    output:
        error=f"{CACHE}/stochastic_s_prime/{{key}}.h5",
    log:
        f"{LOGS}/stochastic_s_prime/{{key}}.log",
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
        gpu=plan.gpu,
    script:
        "../../scripts/stochastic_s_prime.py"


rule score_s_prime:
    """Score a trained network on S′, beside the stochastic one if the study has it."""
    input:
        s_prime=plan.input("s_prime"),
        checkpoint=plan.input("checkpoint"),
        measured=plan.input("measured"),
        stochastic=plan.input("stochastic"),
        certified=plan.input("certified"),
    output:
        rows=f"{CACHE}/score_s_prime/{{key}}.h5",
    log:
        f"{LOGS}/score_s_prime/{{key}}.log",
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
        gpu=plan.gpu,
    script:
        "../../scripts/score_s_prime.py"


rule slices:
    """Find the predicted class on planes through pairs of training points and of test points."""
    input:
        checkpoint=plan.input("checkpoint"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
    output:
        slices=f"{CACHE}/slices/{{key}}.h5",
    log:
        f"{LOGS}/slices/{{key}}.log",
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
        gpu=plan.gpu,
    script:
        "../../scripts/slices.py"
