# shellcheck shell=sh
# What a host holds of k3s. It runs last, after observe.sh, and forks little.
k3s_state=/var/lib/k3s-wizard
k3s_data=${data_dir:-/var/lib/rancher/k3s}

# The node's own setting wins: the profile may leave it out, or try to change it.
if [ -f /etc/rancher/k3s/config.yaml ]; then
	while IFS= read -r line; do
		case $line in data-dir:*)
			line=${line#data-dir:}
			line=${line#"${line%%/*}"}
			k3s_data=${line%[\"\']}
			;;
		esac
	done </etc/rancher/k3s/config.yaml
fi

k3s_files=
for path in /etc/rancher/k3s/config.yaml /etc/rancher/k3s/registries.yaml /etc/rancher/k3s/*-token \
	/etc/rancher/k3s/pem/* /etc/rancher/k3s/k3s*.env /etc/init.d/k3s /etc/init.d/k3s-agent \
	/etc/systemd/system/k3s.service /etc/systemd/system/k3s-agent.service /etc/systemd/system/k3s*.service.env; do
	[ -f "$path" ] || continue
	case $path in *[!A-Za-z0-9/._-]*) continue ;; esac
	k3s_files="$k3s_files $path"
	file_section "k3s-file $path" "$path"
done
section k3s-modes
# shellcheck disable=SC2086 # the names hold no special character
[ -z "$k3s_files" ] || stat -c '%a %n' $k3s_files

section k3s-drop-ins
for path in /etc/rancher/k3s/config.yaml.d/*.yaml /etc/rancher/k3s/config.yaml.d/*.yml; do
	[ ! -f "$path" ] || echo "$path"
done

# Hashing 70 MB takes a Pi seconds, so the last answer stands while the file is untouched.
if [ -f /usr/local/bin/k3s ]; then
	section k3s-binary
	seen='' digest='' version=''
	[ ! -f $k3s_state/binary ] || read -r seen digest version <$k3s_state/binary
	if [ "$seen" = "$(stat -c %i:%s:%Y:%Z /usr/local/bin/k3s)" ]; then
		echo "$digest $version verified"
	else
		digest=$(sha256sum </usr/local/bin/k3s)
		version=$(/usr/local/bin/k3s --version 2>/dev/null </dev/null)
		version=${version#k3s version }
		echo "${digest%% *} ${version%% *}"
	fi
fi
if [ -f /usr/local/bin/.k3s.staged ]; then
	section k3s-staged
	sha256sum </usr/local/bin/.k3s.staged
fi
if [ -d "$k3s_data/agent/images" ]; then
	section k3s-images
	(cd "$k3s_data/agent/images" && stat -c '%s %n' k3s-wizard-*.tar*) 2>/dev/null
fi

section k3s-services
if [ -d /run/systemd/system ]; then
	# Asking systemd is the dearest part of a look, so it is asked only about units that have a file or run.
	set --
	for unit in k3s.service k3s-agent.service k3s-node.service; do
		for path in /etc/systemd/system/ /run/systemd/system/ /usr/local/lib/systemd/system/ /usr/lib/systemd/system/ \
			/lib/systemd/system/ /run/systemd/units/invocation:; do
			if [ -e $path$unit ] || [ -L $path$unit ]; then set -- "$@" $unit && break; fi
		done
	done
	[ $# -eq 0 ] || systemctl show -p Id -p LoadState -p ActiveState -p UnitFileState -p InvocationID "$@" 2>/dev/null
else
	for name in k3s k3s-agent; do
		[ -f /etc/init.d/$name ] || continue
		printf 'Id=%s\nLoadState=loaded\n' $name
		[ ! -e /run/openrc/started/$name ] || echo ActiveState=active
		[ ! -e /etc/runlevels/default/$name ] || echo UnitFileState=enabled
		printf 'InvocationID=%s\n\n' "$(cat /run/openrc/options/$name/child_pid 2>/dev/null)"
	done
fi

[ ! -d "$k3s_data/server/db/etcd/member/wal" ] || section k3s-etcd
[ ! -s "$k3s_data/server/db/state.db" ] || section k3s-sqlite
[ ! -s "$k3s_data/agent/client-kubelet.crt" ] || section k3s-joined
[ ! -s /etc/rancher/node/password ] || section k3s-node-password
text_section k3s-token "$k3s_data/server/token"
text_section k3s-agent-token "$k3s_data/server/agent-token"
file_section k3s-record $k3s_state/profile.json
text_section k3s-settled $k3s_state/settled
text_section k3s-pending $k3s_state/pending
file_section k3s-unfinished $k3s_state/unfinished

if [ -f /run/k3s-wizard.lock ] && read -r pid beat _ </run/k3s-wizard.lock && [ -d "/proc/$pid" ]; then
	read -r now _ </proc/uptime
	section k3s-lock
	echo $((${now%.*} - beat))
	cat /run/k3s-wizard.lock
fi
