rule s_prime:
    """Mirror a training set. S′ depends on no network, so all models trained on it share it."""
    input:
        sample=plan.input("sample"),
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
        s_prime=plan.input("s_prime"),
        posterior=plan.input("posterior"),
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
    """Score a trained network on S′, beside the stochastic one if the study has it."""
    input:
        s_prime=plan.input("s_prime"),
        checkpoint=plan.input("checkpoint"),
        measured=plan.input("measured"),
        stochastic=plan.input("stochastic"),
        certified=plan.input("certified"),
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
        checkpoint=plan.input("checkpoint"),
        sample=plan.input("sample"),
        dataset=plan.input("dataset"),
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
