# What the launch scripts share.

launch=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
restarts=${RESTARTS:-5}

fail() {
    echo "$*" >&2
    exit 2
}

# parse "NAMES TO START" "NAMES TO FIND A RUN" ARGUMENTS... sets `action` and `arguments`.
parse() {
    local to_start=($1) to_find=($2) usage
    usage="usage: $0 [--dry-run] $1 --config CONFIG [OPTIONS OF jaxmt run]
       $0 --watch|--stop $2"
    shift 2
    action=start
    case ${1:-} in --dry-run | --watch | --stop) action=${1#--} && shift ;; esac
    if [[ $action == watch || $action == stop ]]; then
        (($# == ${#to_find[@]})) || fail "$usage"
    elif (($# <= ${#to_start[@]})) || [[ " ${*:1:${#to_start[@]}}" == *" -"* ]]; then
        fail "$usage"
    fi
    arguments=("$@")
}

# One line that bash reads back as these same words.
quoted() {
    printf '%q ' "$@"
    echo
}

# Wait for a process and give its status. A trap ends `wait` while a run is still saving.
finished() {
    while kill -0 "$1" 2>/dev/null; do wait "$1" || true; done
    wait "$1"
}

# Run a command, as `child`, and again whenever it dies. Status 2 is a mistake, which would recur.
# A trap sets `stopping` to end this.
supervise() {
    local status
    until $stopping; do
        "$@" &
        child=$! status=0
        finished "$child" || status=$?
        if $stopping || ((status == 0 || status == 2 || restarts-- < 1)); then return "$status"; fi
        echo "The run died with status $status, and will resume." >&2
        sleep "${PAUSE:-10}"
    done
    return 143
}

# follow JOB watches a run by `JOB watch`. Ctrl-C stops it; closing the terminal leaves it running.
follow() {
    local job=$1
    trap '"$job" stop' INT TERM
    (trap '' INT && "$job" watch) &
    echo "Ctrl-C saves and stops. If this terminal closes, the run goes on: see $0 --watch." >&2
    finished $!
}
