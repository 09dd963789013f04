#!/usr/bin/env bash
# Run one config as several processes on this machine, as a pod would.
#   launch/local.sh [--dry-run] PROCESSES --config CONFIG [OPTIONS OF jaxmt run]
# PYTHON names the interpreter, and PORT the coordinator's port on loopback.
set -euo pipefail
leading=(PROCESSES)
source "$(dirname "$0")/arguments.sh"
processes=$1
shift
address=127.0.0.1:${PORT:-29400}

pids=()
for ((index = 0; index < processes; index++)); do
    command=(env JAX_COORDINATOR_BIND_ADDRESS="$address" JAX_LOCAL_DEVICE_IDS="$index"
        "${PYTHON:-python3}" -m jaxmt.main "$@"
        --coordinator "$address" --hosts "$processes" --host-index "$index")
    if $dry_run; then
        quoted "${command[@]}"
    else
        "${command[@]}" &
        pids+=($!)
    fi
done

trap 'kill -TERM "${pids[@]}" 2>/dev/null' INT TERM
status=0
for pid in ${pids[@]+"${pids[@]}"}; do
    # A signal ends the wait, while the process still has a checkpoint to save.
    until wait "$pid"; do
        status=$?
        kill -0 "$pid" 2>/dev/null || break
    done
done
exit "$status"
