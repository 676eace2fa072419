# Rules ask for threads, memory, time and GPUs. What is particular to your cluster goes here.
__use_yte__: true
executor: slurm
jobs: 100
local-cores: 2 # for the light stages, which run on the machine that submits
retries: 3 # each retry asks for more memory and time, and long jobs go on from their saved state
keep-going: true
latency-wait: 60 # a shared file system may take this long to show a new file
slurm-status-command: squeue # sacct needs accounting, and can miss a cancelled job
slurm-requeue: true

# default-resources:
#   slurm_account: my-account
#   slurm_partition: cpu # a job that asks for a GPU goes to a partition that has them

# Short jobs are submitted in bundles, which ask for two cores. Without the lanes, each goes alone.
group-components: '?{f"bundle{number}": 100 for number in range(1000)}'
resources:
  genbounds_lanes: 2
set-resource-scopes:
  genbounds_lanes: local
keep-incomplete: true # or one failure would delete the finished outputs of its whole bundle
