#!/usr/bin/env bash
# Run one config as several processes on this machine, as a pod would.
#   launch/local.sh [--dry-run] PROCESSES --config CONFIG [OPTIONS OF jaxmt run]
#   launch/local.sh --watch|--stop
# PYTHON names the interpreter, and RESTARTS how often a run that dies is resumed (5).
# PORT is the coordinator's, on loopback, and tells one run from another.
set -euo pipefail
source "$(dirname "$0")/common.sh"
port=${PORT:-29400}
folder=${XDG_STATE_HOME:-$HOME/.local/state}/jaxmt/local-$port
job() { bash "$launch/job.sh" "$1" "$folder" "${@:2}"; }

gpus() {
    if [[ -n ${CUDA_VISIBLE_DEVICES+set} ]]; then
        tr , '\n' <<<"$CUDA_VISIBLE_DEVICES" | grep -c '^[^-]'
    else
        nvidia-smi -L 2>/dev/null | grep -c ^GPU
    fi || true
}

# each ACTION PROCESSES OPTIONS... calls ACTION with the command of each process.
each() {
    local action=$1 processes=$2 address=127.0.0.1:$port index platform=()
    shift 2
    if ((0 < $(gpus) && $(gpus) < processes)); then
        echo "Processes cannot share a GPU, so these $processes use the CPU." >&2
        platform=(JAX_PLATFORMS=cpu)
    fi
    for ((index = 0; index < processes; index++)); do
        "$action" env JAX_COORDINATOR_BIND_ADDRESS="$address" JAX_LOCAL_DEVICE_IDS="$index" \
            ${platform[@]+"${platform[@]}"} "${PYTHON:-python3}" -m jaxmt.main "$@" \
            --coordinator "$address" --hosts "$processes" --host-index "$index"
    done
}

# The job itself runs this script again, to start the processes.
if [[ ${1:-} == --processes ]]; then
    pids=() status=0
    begin() {
        "$@" &
        pids+=($!)
    }
    trap 'kill -TERM "${pids[@]}" 2>/dev/null || true' TERM
    each begin "${@:2}"
    for pid in "${pids[@]}"; do finished "$pid" || status=$((status == 2 ? 2 : $?)); done
    exit "$status"
fi

parse PROCESSES "" "$@"
case $action in
watch | stop) job "$action" ;;
dry-run) each quoted "${arguments[@]}" ;;
start)
    [[ $1 =~ ^[1-9][0-9]*$ ]] || fail "PROCESSES must be a number from 1, not $1."
    job start bash "$launch/local.sh" --processes "$@"
    follow job
    ;;
esac
