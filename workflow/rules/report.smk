# Which tables and figures there are depends on a study's analyses, so each study gets its own rules.
# Their outputs have readable names, and a stamp beside them carries the key.
for study in plan.studies():

    rule:
        name:
            f"tables_{study.suffix}"
        input:
            rows=plan.inputs(study.tables),
        output:
            tables=plan.outputs(study.tables),
            stamp=plan.stamp(study.tables),
        log:
            f"{LOGS}/tables/{study.tables.key}.log",
        localrule: True
        resources:
            mem_mb=1000,
        params:
            key=study.tables.key,
        shell:
            f"{RUN} tables {{params.key}}"

    rule:
        name:
            f"figures_{study.suffix}"
        input:
            tables=plan.inputs(study.figures, "tables"),
            arrays=plan.inputs(study.figures),
        output:
            figures=plan.outputs(study.figures),
            stamp=plan.stamp(study.figures),
        log:
            f"{LOGS}/figures/{study.figures.key}.log",
        localrule: True
        resources:
            mem_mb=1000,
        params:
            key=study.figures.key,
        shell:
            f"{RUN} figures {{params.key}}"


rule report:
    """Write the page for all studies, and each study's own page and provenance."""
    input:
        tables=plan.inputs(plan.page, "tables"),
        figures=plan.inputs(plan.page, "figures"),
    output:
        pages=plan.outputs(plan.page),
        stamp=plan.stamp(plan.page),
    log:
        f"{LOGS}/report/{plan.page.key}.log",
    localrule: True
    resources:
        mem_mb=500,
    params:
        key=plan.page.key,
    shell:
        f"{RUN} report {{params.key}}"
