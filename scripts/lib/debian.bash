# Sourced by the scripts that fetch from Debian's archive what this machine's release lacks.
# shellcheck shell=bash

# Shared by every checkout. Not under $HOME, which tests replace.
FETCH_CACHE=${OFFCPU_FETCH_CACHE:-/var/cache/offcpu-rec-tests}
DEBIAN_KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

# Prints the Debian mirror: $DEBIAN_MIRROR, else apt's, else (on Ubuntu) mmdebstrap's default.
debian_mirror() {
	local mirror=${DEBIAN_MIRROR:-}
	[[ $mirror ]] || mirror=$(apt-get indextargets --format '$(REPO_URI)' \
		'Origin: Debian' 'Label: Debian' | sed -n 1p)
	[[ $mirror ]] || mirror=$(mmdebstrap --variant=extract \
		--setup-hook='cat "$1/etc/apt/sources.list" >&2; false' sid /dev/null 2>&1 |
		sed -n 's/^deb \(\[[^]]*\] \)\?\([^ ]*\) sid .*/\2/p' | sed -n 1p)
	if [[ ! $mirror ]]; then
		echo "apt knows no Debian mirror: run apt-get update, or set DEBIAN_MIRROR" >&2
		return 1
	fi
	echo "${mirror%/}"
}

# debian_source SUITE: prints its line for a sources.list.
debian_source() {
	local mirror
	mirror=$(debian_mirror) || return
	echo "deb [signed-by=$DEBIAN_KEYRING] $mirror $1 main"
}

# mmdebstrap hands dash a descriptor, which must have one digit; under bats those are all taken.
without_descriptors() (
	for fd in 3 4 5 6 7 8 9; do
		exec {fd}>&-
	done
	"$@"
)

# cached NAME COMMAND...: prints the directory NAME in the cache. If it is missing, COMMAND fills
# it first, under a lock, with an empty directory as its last argument. A failure leaves nothing.
cached() {
	local entry=$FETCH_CACHE/$1
	shift
	if [[ ! -d $entry ]]; then
		if ! mkdir -p "$FETCH_CACHE" 2>/dev/null || [[ ! -w $FETCH_CACHE ]]; then
			echo "cannot write $FETCH_CACHE: use sudo, or set OFFCPU_FETCH_CACHE" >&2
			return 1
		fi
		(
			flock 9 || exit
			[[ -d $entry ]] && exit
			trap 'rm -rf "$entry.part"' EXIT
			umask 022
			rm -rf "$entry.part" && mkdir "$entry.part" &&
				without_descriptors "$@" "$entry.part" </dev/null >&2 &&
				mv "$entry.part" "$entry"
		) 9>"$entry.lock" || return
	fi
	echo "$entry"
}
