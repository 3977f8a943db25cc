# shellcheck shell=bash

# as_root [NAME=VALUE...] COMMAND...
as_root() {
	if ((EUID == 0)); then
		env "$@"
	elif command -v sudo >/dev/null; then
		sudo env "$@"
	else
		echo "'$*' needs root, and there is no sudo; run this as root" >&2
		return 1
	fi
}
