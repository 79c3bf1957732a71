# shellcheck shell=sh
# What the observe-*.sh scripts share. They change nothing.
# shellcheck disable=SC2154,SC2034 # the caller sets mark; the other scripts use root and newline
root=${root:-}
PATH=$PATH:$root/usr/local/sbin:$root/usr/local/bin:$root/usr/sbin:$root/sbin
LC_ALL=C
export PATH LC_ALL
newline='
'

# Starts a named part of the output. The mark is random, so no file can forge one.
section() { printf '\n%s %s\n' "$mark" "$1"; }

# Prints a file as a section, if it exists.
file_section() {
	if [ -f "$2" ]; then
		section "$1"
		cat "$2"
	fi
}

# The same for a few lines of text, without the cost of a process.
text_section() {
	if [ -f "$2" ] && [ -r "$2" ]; then
		text=$1
		while IFS= read -r line || [ -n "$line" ]; do text=$text$newline$line; done <"$2"
		section "$text"
	fi
}

have() { command -v "$1" >/dev/null 2>&1; }

# Runs a function with the lines of a list as its arguments, if there are any.
with_lines() {
	set -f
	IFS=$newline
	# shellcheck disable=SC2086 # split into lines
	set -- "$1" $2
	unset IFS
	set +f
	[ $# -eq 1 ] || "$@"
}
