# A stdio server that misbehaves in the way that $1 names. Each process that it starts is noted in ./pids.
how=$1
echo $$ >>pids
repeat() { yes "$1" | head -n "$2" | tr -d '\n'; }
tool() { echo "{\"name\":\"$1\",\"description\":\"A tool.\",\"annotations\":{\"readOnlyHint\":true},\"inputSchema\":$2}"; }
taking() { tool "$1" "{\"type\":\"object\",\"required\":[\"x\"],\"properties\":{\"x\":$2}${3:+,$3}}"; }

schemas() {
  doubling='"d60":{}'
  for n in $(seq 0 59); do
    next="{\"\$ref\":\"#/\$defs/d$((n + 1))\"}"
    doubling="$doubling,\"d$n\":{\"anyOf\":[$next,$next]}"
  done
  {
    taking cycle '{"$ref":"#/properties/x"}'
    taking items '{"type":"array","minItems":4000000000}'
    taking pattern '{"type":"string","pattern":"^((a{999}){999}){999}$"}'
    taking doubling '{"$ref":"#/$defs/d0"}' "\"\$defs\":{$doubling}"
  } | paste -s -d ,
}

tools() {
  case $how in
    endless-pages) echo "{\"tools\":[{\"name\":\"t$id\",\"inputSchema\":{\"type\":\"object\"}}],\"nextCursor\":\"$id\"}" ;;
    heavy-pages) echo "{\"tools\":[],\"nextCursor\":\"$id\",\"more\":[$(repeat 0, 200000)0]}" ;;
    dense) echo "{\"tools\":[],\"more\":[$(repeat 0,0,0,0,0,0,0,0,0,0, 700000)0]}" ;;
    schemas) echo "{\"tools\":[$(schemas)]}" ;;
    nesting) echo "{\"tools\":[$(taking deep "$(repeat '{"items":' 100000){}$(repeat '}' 100000)")]}" ;;
    late-flood) exec yes '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}' >&3 ;;
    *) echo '{"tools":[]}' ;;
  esac
}

case $how in
  endless-lines) exec yes 'Still starting' ;;
  endless-line) exec cat /dev/zero ;;
  endless-stderr) exec yes 'Still starting' >&2 ;;
  never-reads) exec sleep 600 ;;
  byte-a-second) while printf '{'; do sleep 1; done ;;
  batch) echo "[$(repeat '{"jsonrpc":"2.0"},' 1000000)0]" ;;
  detaches)
    setsid sleep 600 </dev/null >/dev/null 2>&1 &
    echo $! >>pids ;;
  stubborn)
    trap '' TERM
    sleep 600 </dev/null >/dev/null 2>&1 &
    echo $! >>pids
    setsid sleep 600 </dev/null >/dev/null 2>&1 &
    echo $! >>pids ;;
esac

capabilities='"tools":{"listChanged":true}'
if [ "$how" = large-answers ]; then capabilities='"resources":{}'; fi

exec 3>&1
while read -r line; do
  case $line in '{"id":'*) id=${line#'{"id":'}; id=${id%%,*} ;; *) continue ;; esac
  case $line in
    *'"initialize"'*) answer='"result":{"protocolVersion":"2025-11-25","capabilities":{'$capabilities'},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *'"ping"'*) answer='"result":{}' ;;
    *'"tools/list"'*) answer="\"result\":$(tools)" ;;
    *'"resources/list"'*) answer="\"result\":{\"resources\":[$(seq -s , -f '{"uri":"a://%g","name":"a"}' 12)]}" ;;
    *'"resources/read"'*)
      printf '{"jsonrpc":"2.0","id":%s,"result":{"contents":[{"uri":"a://1","text":"' "$id"
      head -c 20000000 /dev/zero | tr '\0' x
      echo '"}]}}'
      continue ;;
    *) answer='"error":{"code":-32601,"message":"no"}' ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$answer"
  if [ "$how" = stops-reading ]; then exec sleep 600; fi
done
if [ "$how" = stubborn ]; then exec sleep 600; fi
