# shellcheck shell=sh
# Brings large files to a node. It follows k3s-service.sh.
# shellcheck disable=SC2154 # k3s-service.sh sets k3s_staged, and the caller url

# Receives the archive $2, with digest $3, for the k3s with data directory $1.
# It arrives outside the folder that k3s watches, so that half of one is never imported.
receive_images() {
	make_dir "$1/agent" 700
	make_dir "$1/agent/images" 700
	part=$1/agent/.k3s-wizard-images.part
	received=failed
	! k3s_receive "$part" || received=$(k3s_digest "$part")
	if [ "${received%% *}" != "$3" ]; then
		rm -f "$part"
		exit 65
	fi
	to_disk "$part"
	mv "$part" "$1/agent/images/$2"
}

# Downloads the binary from $url and stages it if its digest is $1. The end of input calls it off.
fetch_binary() {
	part=$k3s_staged.fetched
	make_dir /usr/local/bin 755
	ledger_batch ledger_own_all "$part" "$k3s_staged" "$k3s_previous" "$k3s_binary"
	trap 'rm -f "$part"' EXIT
	exec 3<&0
	if have curl; then
		curl -fsSL --connect-timeout 10 -o "$part" "$url" &
	else
		wget -q -T 10 -O "$part" "$url" &
	fi
	download=$!
	{
		read -r _ <&3 || kill "$download"
	} >/dev/null 2>&1 &
	watcher=$!
	status=0
	wait "$download" || status=$?
	kill "$watcher" 2>/dev/null || true
	[ $status = 0 ] || exit $status
	received=$(k3s_digest "$part")
	[ "${received%% *}" = "$1" ] || exit 65
	chmod 755 "$part"
	to_disk "$part"
	mv "$part" "$k3s_staged"
}
