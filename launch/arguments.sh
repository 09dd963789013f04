# What the launch scripts share. Each sets `leading` to the names of its own arguments first.

dry_run=false
if [[ ${1:-} == --dry-run ]]; then
    dry_run=true
    shift
fi
if (($# <= ${#leading[@]})) || [[ " ${*:1:${#leading[@]}}" == *" -"* ]]; then
    echo "usage: $0 [--dry-run] ${leading[*]} --config CONFIG [OPTIONS OF jaxmt run]" >&2
    exit 2
fi

# One line that bash reads back as these same words.
quoted() {
    printf '%q ' "$@"
    echo
}
