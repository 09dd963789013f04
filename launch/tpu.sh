#!/usr/bin/env bash
# Run one config on every host of a Cloud TPU slice that has jaxmt installed.
#   launch/tpu.sh [--dry-run] TPU_NAME ZONE --config CONFIG --workdir gs://BUCKET/runs [OPTIONS]
# The project is gcloud's current one. PYTHON names the hosts' interpreter.
set -euo pipefail
leading=(TPU_NAME ZONE)
source "$(dirname "$0")/arguments.sh"
name=$1 zone=$2
shift 2

command=(gcloud compute tpus tpu-vm ssh "$name" --zone="$zone" --worker=all
    --command="$(quoted "${PYTHON:-python3}" -m jaxmt.main "$@" --pod)")

if $dry_run; then quoted "${command[@]}"; else exec "${command[@]}"; fi
