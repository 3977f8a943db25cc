# Sourced by the scripts that need another kernel, or arm64's programs and libraries.
# shellcheck shell=bash
# shellcheck source=scripts/lib/debian.bash
source "$(dirname "${BASH_SOURCE[0]}")/debian.bash"

declare -A KERNEL_SUITES=([5.10]=bullseye [6.1]=bookworm [6.12]=trixie [7.3]=trixie-backports)

# What reaches the host's files, in the order of loading. A kernel has built in those it lacks.
GUEST_MODULES=(virtio virtio_ring virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci fuse
	virtiofs overlay)

ARM64_PACKAGES=(bash bats binutils busybox-static coreutils dash diffutils findutils grep jq
	libcap2-bin linux-perf mawk mount procps python3-minimal libpython3-stdlib sed strace util-linux bsdutils
	libbpf-dev libbz2-dev libc6-dev libcmocka-dev libdebuginfod-dev libdw-dev libelf-dev
	libiberty-dev liblzma-dev libxxhash-dev libyajl-dev libzstd-dev uthash-dev
	zlib1g-dev)

# Gives apt a state of its own in DIR, so that it checks signatures but installs nothing.
configure_private_apt() {
	local suite=$1 arch=$2 dir=$3
	mkdir -p "$dir"/{lists/partial,cache/archives/partial,empty} || return
	debian_source "$suite" >"$dir/sources.list" || return
	: >"$dir/status"
	APT_OPTIONS=(-o "Dir::Etc::SourceList=$dir/sources.list" -o "Dir::Etc::SourceParts=$dir/empty"
		-o "Dir::State::Lists=$dir/lists" -o "Dir::State::Status=$dir/status"
		-o "Dir::Cache=$dir/cache" -o "APT::Architecture=$arch" -o "APT::Architectures=$arch"
		-o Acquire::Languages=none -o APT::Sandbox::User=root)
	apt-get -qq "${APT_OPTIONS[@]}" update
}

# Prints the packages of the newest cloud kernel of a series. Newer suites split it in two.
kernel_packages() {
	local series=${1//./\\.} arch=$2 name
	name=$(apt-cache "${APT_OPTIONS[@]}" pkgnames linux- | sort -V |
		grep -E "^linux-(image-$series\..*-$arch-unsigned|binary-unsigned-$series\..*-$arch)$" |
		grep -e -cloud- | tail -n 1)
	[[ $name ]] || return
	echo "$name"
	[[ $name == linux-image-* ]] || echo "${name/binary-unsigned/modules}"
}

fetch_kernel() {
	local series=$1 arch=$2 out=$3 work=$3/work packages module file
	configure_private_apt "${KERNEL_SUITES[$series]}" "$arch" "$work" || return
	mapfile -t packages < <(kernel_packages "$series" "$arch")
	if ((${#packages[@]} == 0)); then
		echo "${KERNEL_SUITES[$series]} has no $series kernel now: update KERNEL_SUITES" >&2
		return 1
	fi
	(cd "$work" && apt-get -qq "${APT_OPTIONS[@]}" download "${packages[@]}") || return
	for file in "$work"/*.deb; do
		dpkg-deb --extract "$file" "$work/files" || return
	done
	find "$work/files" -type f -name 'vmlinuz*' -exec mv {} "$out/vmlinuz" \;
	for module in "${GUEST_MODULES[@]}"; do
		find "$work/files" -type f -name "$module.ko*" -exec mv {} "$out" \;
	done
	find "$out" -maxdepth 1 -name '*.ko.xz' -exec unxz {} +
	rm -rf "$work"
	[[ -f $out/vmlinuz ]]
}

# guest_kernel SERIES ARCH: prints the directory that holds vmlinuz and GUEST_MODULES.
guest_kernel() {
	cached "kernel-$1-$2" fetch_kernel "$1" "$2"
}

fetch_arm64_root() {
	local suite=$1 out=$2 source link
	source=$(debian_source "$suite") || return
	TMPDIR=/tmp mmdebstrap --quiet --variant=extract --architectures=arm64 \
		--include="${ARM64_PACKAGES[*]}" "$suite" "$out" "$source" || return
	# The cross linker would follow an absolute link to the host's library.
	while read -r link; do
		ln -sfnr "$out$(readlink "$link")" "$link" || return
	done < <(find "$out/usr/lib/aarch64-linux-gnu" -maxdepth 1 -lname '/*')
	# Extraction runs no package's scripts.
	ln -sf mawk "$out/usr/bin/awk"
	printf '%s\n' root:x:0:0::/root:/bin/bash nobody:x:65534:65534::/:/bin/false >"$out/etc/passwd"
	printf '%s\n' root:x:0: nogroup:x:65534: >"$out/etc/group"
}

# Prints the directory of an arm64 system: a guest's programs, and the cross compiler's sysroot.
# Its C library must be no older than the one that the cross compiler brings.
arm64_root() {
	local suite=trixie
	! grep -qx VERSION_CODENAME=bookworm /etc/os-release || suite=bookworm
	cached "arm64-$suite-$(cksum <<<"${ARM64_PACKAGES[*]}" | cut -d' ' -f1)" fetch_arm64_root "$suite"
}
