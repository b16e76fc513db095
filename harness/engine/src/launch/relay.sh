# The server process that mcp-caliper hands to a client. It passes its streams, through named pipes,
# to the run that wrote it, and reports the signals that it gets. `folder` and `PATH` are set above.
pipes=$folder/$$
mkfifo "$pipes.in" "$pipes.signals" "$pipes.out" "$pipes.err" "$pipes.exit" || exit 1
exec 3<&0 4>"$pipes.in" 5>"$pipes.signals" 6<"$pipes.out" 7<"$pipes.err" 8<"$pipes.exit"

# A client may signal the whole group, and the copiers have to outlive that.
trap '' TERM INT HUP
cat <&3 >&4 2>/dev/null 3<&- 4>&- 5>&- 6<&- 7<&- 8<&- &
input=$!
cat <&6 2>/dev/null 3<&- 4>&- 5>&- 6<&- 7<&- 8<&- &
output=$!
cat <&7 >&2 3<&- 4>&- 5>&- 6<&- 7<&- 8<&- &
errors=$!
exec </dev/null >/dev/null 2>&1 3<&- 4>&- 6<&- 7<&-

trap 'interrupted=yes; echo >&5' TERM INT HUP
while interrupted=; ! read -r status <&8 && [ -n "$interrupted" ]; do :; done
kill -9 "$input" "$errors"
wait "$output"
exit "${status:-1}"
