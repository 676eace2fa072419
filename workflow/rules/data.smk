# Every cached stage is wired alike, so the others reuse this rule with their own output.
rule sample:
    input:
        pipeline.by_job(pipeline.inputs_of),
    output:
        pipeline.output("sample"),
    log:
        pipeline.log(),
    conda:
        pipeline.environment
    threads: pipeline.by_job(lambda job: job.cost.threads)
    resources:
        mem_mb=pipeline.by_attempt(pipeline.memory_mb),
        runtime=pipeline.by_attempt(pipeline.runtime),
        gpu=pipeline.by_job(pipeline.gpus),
    params:
        runner=pipeline.runner,
        job=pipeline.job_pattern,
    shell:
        "{params.runner:q} {params.job:q} {log:q}"


use rule sample as fetch with:
    output:
        pipeline.output("fetch"),


use rule sample as dataset with:
    output:
        pipeline.output("dataset"),


use rule sample as features with:
    output:
        pipeline.output("features"),
