# shellcheck shell=bash

# footprint PID: prints its own memory in KiB (rings and mapped files left out), its descriptors,
# and the KiB of its BPF maps.
footprint() {
	local descriptors=("/proc/$1"/fd/*)
	{ cat "/proc/$1/status" "/proc/$1"/fdinfo/* 2>/dev/null || true; } |
		awk -v descriptors=${#descriptors[@]} '
			$1 == "RssAnon:" { memory = $2 }
			$1 == "map_type:" { is_map = 1 }
			$1 == "memlock:" && is_map { maps += $2; is_map = 0 }
			END { printf "%d %d %d\n", memory, descriptors, maps / 1024 }'
}
