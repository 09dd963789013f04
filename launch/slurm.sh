#!/usr/bin/env bash
# Submit one config to a Slurm cluster, with a process for each GPU.
#   launch/slurm.sh [--dry-run] NODES GPUS_PER_NODE --config CONFIG [OPTIONS OF jaxmt run]
# sbatch reads SBATCH_PARTITION, SBATCH_ACCOUNT and SBATCH_TIMELIMIT itself.
# PYTHON names the interpreter, and CPUS the cores of each process.
set -euo pipefail
leading=(NODES GPUS_PER_NODE)
source "$(dirname "$0")/arguments.sh"
nodes=$1 gpus=$2 cpus=${CPUS:-4}
shift 2

# JAX picks each process's GPU by its local rank, so every process must see all of its node's.
# SIGTERM comes two minutes before the time limit, and makes the run save.
submit=(sbatch --job-name=jaxmt --nodes="$nodes" --ntasks-per-node="$gpus"
    --gpus-per-node="$gpus" --cpus-per-task="$cpus" --signal=TERM@120 --requeue)
script="#!/usr/bin/env bash
$(quoted srun --cpus-per-task="$cpus" --kill-on-bad-exit=1 "${PYTHON:-python3}" -m jaxmt.main "$@" --pod)"

if $dry_run; then
    quoted "${submit[@]}"
    echo "$script"
else
    "${submit[@]}" <<<"$script"
fi
