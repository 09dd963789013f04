#!/usr/bin/env bash
# Submit one config to a Slurm cluster, with a process for each GPU.
#   launch/slurm.sh [--dry-run] NODES GPUS_PER_NODE --config CONFIG [OPTIONS OF jaxmt run]
#   launch/slurm.sh --watch|--stop JOB
# sbatch reads SBATCH_PARTITION, SBATCH_ACCOUNT and SBATCH_TIMELIMIT itself.
# PYTHON names the interpreter, CPUS the cores of each process (4), GIGABYTES its memory (32),
# and RESTARTS how often a run that dies is resumed within one allocation (5).
set -euo pipefail
source "$(dirname "$0")/common.sh"
parse "NODES GPUS_PER_NODE" JOB "$@"
set -- "${arguments[@]}"

case $action in
watch)
    log=$(scontrol show job "$1" | sed -n 's/^ *StdOut=//p')
    exec tail -n +1 -F "$log"
    ;;
stop)
    # A plain scancel would leave a running job only seconds in which to save.
    if [[ $(squeue --noheader --jobs="$1" --format=%T) == RUNNING ]]; then
        exec scancel --batch --signal=USR2 "$1"
    fi
    exec scancel "$1"
    ;;
esac

# The batch shell. USR1 comes five minutes before the time limit, and USR2 from --stop.
batch() {
    stopping=false requeue=false status=0
    save() {
        stopping=true
        scancel --signal=TERM "$SLURM_JOB_ID" # reaches the tasks, where srun would kill them
    }
    trap '$stopping || requeue=true; save' USR1
    trap 'requeue=false; save' USR2
    trap 'stopping=true' TERM # Slurm has signalled the tasks too
    supervise "$@" || status=$?
    if $requeue && ((status != 0 && status != 2)); then scontrol requeue "$SLURM_JOB_ID"; fi
    exit "$status"
}

nodes=$1 gpus=$2 cpus=${CPUS:-4}
shift 2
# JAX picks each process's GPU by its local rank, so every process must see all of its node's.
submit=(sbatch --job-name=jaxmt --nodes="$nodes" --ntasks-per-node="$gpus"
    --gpus-per-node="$gpus" --cpus-per-task="$cpus" --mem="$((gpus * ${GIGABYTES:-32}))G"
    --signal=B:USR1@300 --requeue --open-mode=append)
script="#!/usr/bin/env bash
$(declare -p restarts && declare -f finished supervise batch)
$(quoted batch srun --cpus-per-task="$cpus" --kill-on-bad-exit=1 "${PYTHON:-python3}" -m jaxmt.main "$@" --pod)"

if [[ $action == dry-run ]]; then
    quoted "${submit[@]}"
    echo "$script"
else
    "${submit[@]}" <<<"$script"
fi
