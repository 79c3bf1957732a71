# shellcheck shell=sh
# Installs, starts and watches the k3s service named by $service. It follows ledger.sh.
# shellcheck disable=SC2154 # the caller sets service, and ledger.sh newline
k3s_state=/var/lib/k3s-wizard
k3s_binary=/usr/local/bin/k3s
k3s_staged=/usr/local/bin/.k3s.staged
k3s_previous=/usr/local/bin/.k3s.previous
k3s_is_new=
k3s_wanted=/etc/systemd/system/multi-user.target.wants/$service.service
k3s_override=/run/systemd/system/$service.service.d/k3s-wizard.conf

has_systemd() { [ -d /run/systemd/system ]; }

k3s_instance() {
	if has_systemd; then
		systemctl show -p InvocationID "$service.service" | cut -d= -f2
	else
		cat "/run/openrc/options/$service/child_pid" 2>/dev/null || true
	fi
}

# k3s_note NAME TEXT writes one of our own state files whole.
k3s_note() {
	(umask 077 && printf %s "$2" >"$k3s_state/$1.new") || return
	to_disk "$k3s_state/$1.new"
	mv "$k3s_state/$1.new" "$k3s_state/$1"
}

# Hashes file $1 as sha256sum does, which on many systems leaves the processor's SHA instructions unused.
k3s_digest() { openssl dgst -sha256 -r <"$1" 2>/dev/null || sha256sum <"$1"; }

# Copies the input to file $1. Behind the usual 64 KB pipe, sshd falls behind its own reads, and then spends
# more time on growing its buffer than on decrypting. The shell cannot widen a pipe, but Perl can (1031 is F_SETPIPE_SZ).
k3s_receive() {
	! have perl || perl -e 'fcntl STDIN, 1031, 1 << 20' 2>/dev/null || :
	cat >"$1"
}

# Receives the binary beside its final place, and keeps it only if its digest is $1.
k3s_stage() {
	make_dir /usr/local/bin 755
	ledger_batch ledger_own_all $k3s_staged $k3s_staged.part $k3s_previous $k3s_binary
	! exists $k3s_staged.part || rm -f $k3s_staged.part
	# Hashing the file afterwards costs less than tee's small writes. A full disk fails cat.
	received=failed
	if k3s_receive $k3s_staged.part && chmod 755 $k3s_staged.part; then
		to_disk $k3s_staged.part &
		received=$(k3s_digest $k3s_staged.part)
		wait $!
	fi
	if [ "${received%% *}" != "$1" ]; then
		rm -f $k3s_staged.part
		exit 65
	fi
	mv $k3s_staged.part $k3s_staged
}

# Notes which instance runs, so that a run cut short after this point is known to owe a restart.
k3s_begin() {
	[ -e $k3s_binary ] || [ -e "/etc/systemd/system/$service.service" ] || [ -e "/etc/init.d/$service" ] ||
		[ -L "/run/systemd/units/invocation:$service.service" ] || k3s_is_new=yes
	instance=
	[ -n "$k3s_is_new" ] || instance=$(k3s_instance)
	k3s_note pending "$(date +%s) $instance$newline"
}

# Remembers that the binary in place has digest $1 and version $2.
k3s_vouch() {
	k3s_note binary "$(stat -c %i:%s:%Y:%Z $k3s_binary) $1 $2$newline"
}

k3s_place_binary() {
	if [ -f $k3s_staged ]; then
		[ ! -e $k3s_previous ] || rm -f $k3s_previous
		[ ! -f $k3s_binary ] || ln $k3s_binary $k3s_previous
		mv $k3s_staged $k3s_binary
	fi
	if [ -d /sys/fs/selinux ] && command -v restorecon >/dev/null; then restorecon $k3s_binary; fi
}

k3s_restore_binary() {
	[ ! -f $k3s_previous ] || mv $k3s_previous $k3s_binary
}

k3s_link_tools() {
	set --
	for tool in kubectl crictl ctr; do
		have $tool || [ -L /usr/local/bin/$tool ] || set -- "$@" /usr/local/bin/$tool
	done
	[ $# -eq 0 ] || ledger_batch ledger_own_all "$@"
	for link; do ln -s k3s "$link"; done
}

# systemd reads a unit that it has never seen by itself. That spares a Pi a reload of a second or two in its turn.
k3s_enable_unseen() {
	[ -n "$k3s_is_new" ] && [ ! -e "$k3s_override" ] && ln -s "/etc/systemd/system/$service.service" "$k3s_wanted" 2>/dev/null || return 1
	case $(systemctl show -p LoadState -p NeedDaemonReload "$service.service") in
	LoadState=loaded*NeedDaemonReload=no | NeedDaemonReload=no*LoadState=loaded) ;;
	*) return 1 ;;
	esac
}

k3s_enable() {
	if has_systemd; then
		! k3s_enable_unseen || return 0
		[ ! -e "$k3s_override" ] || rm -f "$k3s_override"
		systemctl enable --quiet --no-reload "$service.service"
		systemctl daemon-reload
	else
		ledger_own "/var/log/$service.log"
		rc-update --quiet add "$service" default
	fi
}

# For when the unit is unchanged, and needs no reload.
k3s_keep_enabled() {
	if [ ! -L "$k3s_wanted" ] || [ -e "$k3s_override" ]; then k3s_enable; fi
}

# Returns at once: a start blocks for as long as k3s lacks quorum or its server.
k3s_restart() {
	if has_systemd; then
		[ -n "$k3s_is_new" ] || systemctl reset-failed "$service.service" 2>/dev/null || true
		systemctl restart --no-block "$service.service"
	else
		[ ! -f "/var/log/$service.log" ] || mv "/var/log/$service.log" "/var/log/$service.log.1"
		ledger_own "/var/log/$service.log.1"
		rc-service "$service" restart </dev/null >/dev/null
	fi
}

k3s_disable() {
	if has_systemd; then
		[ ! -f "/etc/systemd/system/$service.service" ] || systemctl disable --quiet "$service.service"
	elif [ -e "/etc/runlevels/default/$service" ]; then
		rc-update --quiet del "$service" default
	fi
}

k3s_stop() {
	if has_systemd; then
		[ ! -f "/etc/systemd/system/$service.service" ] || systemctl stop "$service.service"
	elif [ -f "/etc/init.d/$service" ]; then
		rc-service --ifstarted "$service" stop
	fi
}

# Prints the pending marker, the service's state and its latest log, parted by "--" lines.
# While k3s is starting this first joins that job for a moment, so that readiness is seen at once.
k3s_look() {
	pending=
	[ ! -f $k3s_state/pending ] || read -r pending <$k3s_state/pending || true
	printf '%s\n--\n' "$pending"
	if has_systemd; then
		case $(systemctl show -p SubState "$service.service") in
		*=start* | *=stop* | *=final*) timeout 2 systemctl start "$service.service" 2>/dev/null || true ;;
		esac
		shown=$(systemctl show -p Id -p ActiveState -p InvocationID "$service.service")
		printf '%s\n--\n' "$shown"
		case $shown in *InvocationID=*) instance=${shown#*InvocationID=} ;; *) instance= ;; esac
		instance=${instance%%"$newline"*}
		[ -z "$instance" ] || journalctl -q -o cat -n 200 "_SYSTEMD_INVOCATION_ID=$instance" 2>/dev/null || true
	else
		instance=$(k3s_instance)
		state=activating
		[ -z "$instance" ] || [ ! -d "/proc/$instance" ] || state=active
		printf 'Id=%s\nActiveState=%s\nInvocationID=%s\n--\n' "$service" $state "$instance"
		tail -n 200 "/var/log/$service.log" 2>/dev/null || true
	fi
}

# Ends what k3s_begin began: version $1, with digest $2, is healthy here.
k3s_settle() {
	[ ! -e $k3s_previous ] || rm -f $k3s_previous
	[ -z "$2" ] || k3s_vouch "$2" "$1"
	k3s_note settled "$1$newline"
	rm -f $k3s_state/pending
}

# Moves the datastore under data directory $1 out of k3s's sight. It may hold snapshots.
k3s_set_db_aside() {
	[ ! -d "$1/server/db" ] || mv "$1/server/db" "$1/server/db.before-$(date +%Y%m%d-%H%M%S)"
}

# Stops k3s and copies the SQLite datastore under $1 to the snapshot named $2.
# If that fails, k3s is started again as it was.
k3s_copy_sqlite() {
	copy=$1/server/db/snapshots/$2
	k3s_stop
	rm -rf "$copy.part"
	if ! { mkdir -p "$copy.part" && cp -p "$1"/server/db/state.db* "$copy.part" && rm -rf "$copy" && mv "$copy.part" "$copy"; }; then
		rm -rf "$copy.part"
		k3s_restart
		return 1
	fi
}

# Keeps systemd from starting k3s again when it exits, until k3s_enable or the next boot.
k3s_no_restart() {
	has_systemd || return 0
	ledger_own "$k3s_override"
	mkdir -p "${k3s_override%/*}"
	printf '[Service]\nRestart=no\n' >"$k3s_override"
	systemctl daemon-reload
}
