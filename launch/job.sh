#!/usr/bin/env bash
# A run that outlives its terminal and resumes when it dies. FOLDER holds its output and status.
#   launch/job.sh start FOLDER COMMAND...
#   launch/job.sh watch|stop|check FOLDER
# `watch` ends with the run's status. `stop` waits for a checkpoint. `check` fails while it runs.
set -euo pipefail
source "$(dirname "$0")/common.sh"
(($# >= 2)) || fail "usage: $0 start FOLDER COMMAND... | watch|stop|check FOLDER"
action=$1 folder=$2
shift 2

# After a reboot, another process may have the same id. macOS has no /proc, and a container no ps.
is_running() {
    local pid
    pid=$(cat "$folder/pid") &&
        [[ $(tr '\0' ' ' <"/proc/$pid/cmdline" || ps -ww -o args= -p "$pid") == *"job.sh supervise"* ]]
} 2>/dev/null

case $action in
check)
    ! is_running || fail "A run is going on in $folder; --watch or --stop it."
    ;;
start)
    # gcloud repeats a command whose connection was lost. In another folder it is another run.
    command=$(quoted "$PWD" "$@")
    if is_running && [[ $(<"$folder/command") == "$command" ]]; then exit; fi
    bash "$0" check "$folder"
    mkdir -p "$folder"
    rm -f "$folder/status"
    echo "$command" >"$folder/command"
    for name in output notices; do [[ ! -e $folder/$name ]] || mv "$folder/$name"{,.before}; done
    set -m # a process group of its own, which the terminal's signals do not reach
    nohup bash "$0" supervise "$folder" "$@" </dev/null >"$folder/output" 2>"$folder/notices" &
    echo $! >"$folder/pid"
    until is_running || [[ -e $folder/status ]]; do sleep 0.1; done
    ;;
supervise)
    stopping=false child= status=0
    trap 'stopping=true; kill -TERM $child 2>/dev/null || true' TERM
    supervise "$@" || status=$?
    echo "$status" >"$folder/status"
    ;;
watch)
    [[ -e $folder/pid ]] || fail "No run was started in $folder."
    exec 3<"$folder/output" 4<"$folder/notices"
    show() { cat <&4 >&2 && cat <&3; }
    while is_running; do show && sleep 0.5; done
    show
    [[ -e $folder/status ]] || fail "The run was killed with its supervisor; start it again to resume."
    exit "$(<"$folder/status")"
    ;;
stop)
    if is_running; then kill -TERM "$(<"$folder/pid")"; fi
    while is_running; do sleep 0.2; done
    ;;
*)
    fail "$0 has no action $action."
    ;;
esac
