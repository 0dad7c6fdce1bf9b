#!/bin/sh
# Runs demo.yaml against the example server, in a data directory that is thrown away.
# With "ui" it stores the workflow and serves the editor instead.
set -eu
examples=$(cd "$(dirname "$0")" && pwd)
PATH="${BIN:-$examples/../bin}:$PATH"
work=$(mktemp -d)
export MCPBLOCK_HOME="$work/data"
unset MCPBLOCK_DATABASE_URL

mkfifo "$work/address"
"${HELPDESK:-helpdesk}" -listen 127.0.0.1:0 >"$work/address" &
server=$!
trap 'kill $server 2>/dev/null; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
read -r url <"$work/address"
sed "s|http://127.0.0.1:8080/mcp|$url|" "$examples/demo.yaml" >"$work/demo.yaml"
cd "$work"

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

if [ "${1:-}" = ui ]; then
	show mcpblock server add Helpdesk --url "$url"
	show mcpblock workflow apply demo.yaml
	show mcpblock serve --open
	exit
fi

echo "No model is involved: the script provider plays the turns listed in examples/demo.yaml."
status=0
show mcpblock run demo.yaml || status=$?
if [ "$status" = 3 ]; then # there is no terminal to ask on
	set -- $(mcpblock approval list | sed -n 2p)
	show mcpblock approval approve "$1"
	show mcpblock resume "$2"
elif [ "$status" != 0 ]; then
	exit "$status"
fi
show mcpblock history
