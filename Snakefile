from snakemake.utils import min_version

min_version("9.27")

from genbounds.pipeline.launch import PLAN_VARIABLE, RUN, Launch

# The plan knows every job by its key, a hash of all that determines the result. A rule asks it for
# the job's inputs and resources; an input that a job does not need is an empty list.
launch = Launch(workflow, config)
plan = launch.rules
CACHE = plan.path("cache")
LOGS = plan.path("logs")


envvars:
    PLAN_VARIABLE,


wildcard_constraints:
    key=launch.key_pattern(),


report: "workflow/report/workflow.rst"


rule all:
    input:
        plan.targets(),


include: "workflow/rules/data.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/measures.smk"
include: "workflow/rules/certificates.smk"
include: "workflow/rules/report.smk"


launch.refuse_prefix(rules.report.output.stamp)


onstart:
    launch.on_start()


onerror:
    launch.on_error()
