# shellcheck shell=sh
# The machine, its kernel and its disk. This runs on every look, so it starts few processes.
# shellcheck disable=SC2154 # the caller sets data_dir, deep and asked_*
# First, so that no script can end unseen between its changes and our look at them.
section at-work
grep -Hsx -e k3s-wizard-step -e k3s-wizard-wipe "$root"/proc/[0-9]*/comm
# What comes before the clock is acted on at once, while the rest is gathered.
text_section ledger-owner "$root/var/lib/k3s-wizard/cluster"
file_section kubeconfig "$root/etc/rancher/k3s/k3s.yaml"
section clock
date +%s
section uname
uname -nrm
text_section machine-id "$root/etc/machine-id"
text_section boot-id "$root/proc/sys/kernel/random/boot_id"
text_section cmdline "$root/proc/cmdline"
text_section swaps "$root/proc/swaps"
text_section uid-map "$root/proc/self/uid_map"
text_section os-release "$root/usr/lib/os-release"
text_section os-release "$root/etc/os-release"
[ ! -e "$root/etc/rpi-issue" ] || section rpi-issue
text_section selinux "$root/sys/fs/selinux/enforce"
section cores
nproc
section memory
read -r line <"$root/proc/meminfo" && echo "$line"

# The fifth byte of a program is 1 if it is 32-bit. Alpine has no getconf to ask.
section userland
od -An -j4 -N1 -tu1 "$root/bin/sh"

section init
if [ -d "$root/run/systemd/system" ]; then
	echo systemd
elif [ -d "$root/run/openrc" ]; then
	echo openrc
fi

container=
if [ -f "$root/run/systemd/container" ]; then
	read -r container <"$root/run/systemd/container"
elif [ ! -d "$root/run/systemd/system" ]; then
	container=$(tr '\0' '\n' 2>/dev/null <"$root/proc/1/environ" | sed -n 's/^container=//p')
fi
section container
echo "$container"

if [ -f "$root/sys/fs/cgroup/cgroup.controllers" ]; then
	text_section cgroup2 "$root/sys/fs/cgroup/cgroup.controllers"
else
	for tree in "$root"/sys/fs/cgroup/*/cgroup.procs; do
		[ ! -e "$tree" ] || text_section cgroup1 "$root/proc/self/cgroup"
		break
	done
fi

observe_board() {
	section dmi
	for file in sys_vendor product_name; do
		{ read -r line <"$root/sys/class/dmi/id/$file" && echo "$line"; } 2>/dev/null
	done
	model=
	for file in /proc/device-tree/model /sys/firmware/devicetree/base/model; do
		[ -n "$model" ] || [ ! -f "$root$file" ] || model=$(tr -d '\0' <"$root$file")
	done
	section model
	echo "$model"
	case $model in "Raspberry Pi"*) ;; *) return ;; esac

	for dir in /boot /boot/firmware /boot/firmware/current /boot/firmware/new; do
		for file in "$root$dir"/*cmd*.txt "$root$dir/config.txt" "$root$dir/boot.txt"; do
			file_section "boot ${file#"$root"}" "$file"
		done
	done
	text_section throttled "$root/sys/devices/platform/soc/soc:firmware/get_throttled"
	if [ -n "$deep" ] && have vcgencmd; then
		section throttled
		timeout 2 vcgencmd get_throttled 2>/dev/null
	fi
}
observe_board

# The data directory may not be there yet; its nearest parent is on the same disk.
disk_dir=$root$data_dir
while [ -n "$disk_dir" ] && [ ! -d "$disk_dir" ]; do disk_dir=${disk_dir%/*}; done
disk_dir=${disk_dir:-/}
section disk
stat -f -c '%T %a %S' "$disk_dir"
for card in "$root"/sys/class/block/mmcblk*; do
	if [ -e "$card" ]; then
		device=$(stat -L -c %d "$disk_dir")
		section disk-device
		readlink "$root/sys/dev/block/$((device >> 8 & 4095)):$((device & 255 | device >> 12 & 1048320))"
	fi
	break
done

module_is_present() {
	[ -d "$root/sys/module/$1" ] && return
	case $1 in
	br_netfilter) [ -d "$root/proc/sys/net/bridge" ] && return ;;
	nf_conntrack) [ -e "$root/proc/sys/net/netfilter/nf_conntrack_max" ] && return ;;
	esac
	read -r release <"$root/proc/sys/kernel/osrelease"
	grep -Eqs "^$1 |^nodev.$1\$|/$2\\.ko" "$root/proc/modules" "$root/proc/filesystems" \
		"$root/lib/modules/$release/modules.builtin"
}

# A container sees no module files, but it can try a link in a network namespace that ends at once.
try_link() {
	case $1 in
	vxlan | geneve) set -- "$1" id 1 ;;
	wireguard | dummy | veth | bridge) ;;
	*) echo unknown && return ;;
	esac
	[ "$1" != geneve ] || set -- "$@" remote 192.0.2.1
	if [ -z "$deep" ] || ! unshare -n true 2>/dev/null; then
		echo unknown
	elif unshare -n ip link add probe type "$@" 2>/dev/null; then
		echo present
	else
		echo missing
	fi
}

observe_modules() {
	section modules
	for module; do
		name=$module pattern=$module
		case $module in *-*) name=$(echo "$module" | tr - _) pattern=$(echo "$module" | tr _- ..) ;; esac
		printf '%s ' "$module"
		if module_is_present "$name" "$pattern"; then
			echo present
		elif [ -n "$container" ] && [ "$container" != wsl ]; then
			try_link "$module"
		elif ! steps=$(modprobe -n -v -- "$module" 2>/dev/null); then
			echo missing
		elif [ -z "$steps" ]; then
			echo present # under another name
		else
			echo loadable
		fi
	done
}
with_lines observe_modules "$asked_modules"

observe_sysctls() {
	for file; do shift && set -- "$@" "$root$file"; done
	set -- "$@" "$root"/proc/sys/net/ipv6/conf/*/accept_ra
	section sysctls
	# The shell's read takes a byte at a time, and these files give only the first.
	grep -Hs '' "$@"
	section sysctls-read-only
	for file; do [ -w "$file" ] || echo "$file"; done
}
with_lines observe_sysctls "$asked_sysctls"

package_manager=
for tool in apt-get dnf zypper pacman apk; do
	[ -n "$package_manager" ] || ! have $tool || package_manager=$tool
done
section package-manager
if [ -e "$root/run/ostree-booted" ] || { have transactional-update && [ ! -w "$root/usr" ]; }; then
	echo immutable
else
	echo "$package_manager"
fi

observe_packages() {
	section packages
	for package; do
		case $package_manager in
		apt-get) case $(dpkg-query -W -f '${db:Status-Status}' -- "$package") in installed*) ;; *) false ;; esac ;;
		pacman) pacman -T -- "$package" ;;
		apk) apk info -e -- "$package" ;;
		*) rpm -q -- "$package" || rpm -q --whatprovides -- "$package" ;;
		esac >/dev/null 2>&1 && echo "$package"
	done
}
with_lines observe_packages "$asked_packages"
[ ! -e "$root/sys/fs/selinux/enforce" ] || ! rpm -q k3s-selinux >/dev/null 2>&1 || section selinux-policy

if [ -n "$asked_timezone" ]; then
	section localtime
	readlink "$root/etc/localtime"
	[ ! -d "$root/usr/share/zoneinfo/Europe" ] || section zoneinfo
	[ ! -f "$root/usr/share/zoneinfo/$asked_timezone" ] || section zoneinfo-wanted
fi

observe_files() {
	for file; do
		file_section "file $file" "$root$file"
		shift && set -- "$@" "$root$file"
	done
	section file-modes
	stat -L -c '%a %n' -- "$@" 2>/dev/null
}
with_lines observe_files "$asked_files"

file_section ledger "$root/var/lib/k3s-wizard/ledger"
