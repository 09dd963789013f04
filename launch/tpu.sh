#!/usr/bin/env bash
# Run one config on every host of a Cloud TPU slice, in gcloud's current project.
#   launch/tpu.sh [--dry-run] TPU_NAME ZONE --config CONFIG --workdir gs://BUCKET/runs [OPTIONS]
#   launch/tpu.sh --watch|--stop TPU_NAME ZONE
# The hosts get this checkout, installed under Python 3.12, and any --config, --data and
# --monolingual that lie here.
# PYTHON names an interpreter of theirs that has jaxmt, to use instead.
# RESTARTS says how often a run that dies is resumed (5).
set -euo pipefail
source "$(dirname "$0")/common.sh"
parse "TPU_NAME ZONE" "TPU_NAME ZONE" "$@"
name=${arguments[0]} zone=${arguments[1]}
place=jaxmt-launch # in each host's home folder, where commands start

tpu() {
    local command=(gcloud compute tpus tpu-vm "$@" --zone="$zone" --worker=all)
    if [[ $action == dry-run ]]; then quoted "${command[@]}"; else "${command[@]}"; fi
}
on_hosts() { tpu ssh "$name" --command="$1"; }
# Every host is watched, since the one that reports need not be the first worker.
job() { on_hosts "RESTARTS=$restarts bash $place/sent/launch/job.sh $1 $place/job ${2:-}"; }

if [[ $action == watch || $action == stop ]]; then
    job "$action"
    exit
fi

bundle=$(mktemp -d)
trap 'rm -rf "$bundle"' EXIT
mkdir "$bundle/sent"
ln -s "$launch"/../{jaxmt,configs,launch,pyproject.toml,requirements.txt,README.md,LICENSE} "$bundle/sent"

options=() option=
for word in "${arguments[@]:2}"; do
    if [[ $word =~ ^--(config|data|monolingual)= ]]; then
        option=${word%%=*} word=${word#*=}
        options+=("$option")
    fi
    path=$word
    [[ $option != --config || -e $path ]] || path=${word%:*} # without its preset
    if [[ $option =~ ^--(data|monolingual)$ && -e $path || $option == --config && -f $path ]]; then
        folder=$(cd "$(dirname "$path")" && pwd) && file=$(basename "$path")
        [[ ! -d $path ]] || { folder=$(cd "$path" && pwd) && file=${folder##*/} && folder=${folder%/*}; }
        own=sent/own-${#options[@]} # a folder each, since two corpora may share a name
        mkdir "$bundle/$own"
        ln -s "$folder/$file" "$bundle/$own"
        word=$place/$own/$file${word#"$path"}
    fi
    options+=("$word")
    option=$word
done

# The images' own Python is too old, so uv fetches one.
python=${PYTHON:-$place/venv/bin/python}
install="python3 -m pip install --quiet --upgrade --target uv uv &&
uv/bin/uv venv --quiet --allow-existing --python 3.12 venv &&
uv/bin/uv pip install --quiet --python venv --reinstall-package jaxmt -r sent/requirements.txt 'jax[tpu]' ./sent"
[[ -z ${PYTHON:-} ]] || install=true

[[ $action == dry-run ]] || tar -chf "$bundle/$place.tar" --exclude=__pycache__ -C "$bundle" sent
tpu scp "$bundle/$place.tar" "$name:"
# Apart from the start, so that no host waits for another to install.
on_hosts "mkdir -p $place && cd $place &&
{ test ! -e sent/launch/job.sh || bash sent/launch/job.sh check job; } &&
rm -rf sent && tar -xf ../$place.tar && $install"
job start "$(quoted "${python/#\~/.}" -m jaxmt.main "${options[@]}" --pod)"
[[ $action == dry-run ]] || follow job
