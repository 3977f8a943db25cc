#!/usr/bin/env bats
# Each wait's reason is recorded.

load recording
load objects

@test "each kind of wait has its reason" {
	"$OFFCPU" -q --off-cpu-thresh 0 -- "$WORKLOADS/reasons" >truth
	judge_reasons
}

@test "waits for a disk have their reasons, and name the file" {
	[[ $(stat -f -c %T .) =~ ^(ext2/ext3|xfs|btrfs)$ ]] || skip 'this directory is not on a disk'
	"$OFFCPU" -q --off-cpu-thresh 0 -- "$WORKLOADS/reasons" disk
	local reason
	for reason in fsync 'disk read' 'disk write' 'page fault'; do
		assert_contains "$(query "at(\"in_${reason// /_}\") | select(.reason == \"$reason\").objects[]?.object")" \
			"$(pwd -P)/data"
	done
}

@test "a user with no cache gets the verdict that root gets" {
	"$OFFCPU" -q -N -- sh -c 'sleep 0.3 | cat'
	local pipes='[.waits[] | select(.reason == "pipe").ns] | add'
	cp "$OFFCPU" reader
	chmod 644 perf.data
	# The directories above this one may be closed to others.
	local as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups
		env HOME=/nonexistent PERF_BUILDID_DIR=/nonexistent ./reader)
	chmod 755 .
	assert_equal "$("${as_nobody[@]}" report -f json - <perf.data | jq -c '[.waits[].reason]')" \
		"$(query '[.waits[].reason] | tojson')"
	assert_equal "$("${as_nobody[@]}" report -f json - <perf.data | jq "$pipes")" "$(query "$pipes")"
}

@test "a read from a FUSE file is a wait for a remote file" {
	[[ -c /dev/fuse ]] || skip 'this kernel has no FUSE'
	mkdir content mounted
	seq 2000000 >content/config
	mksquashfs content image -quiet -no-progress
	in_pid_namespace timeout "$PATIENCE_SECONDS" sh -c 'squashfuse -f image mounted &
		until [ -e mounted/config ]; do sleep 0.02; done
		"$OFFCPU" -q --off-cpu-thresh 0 -- cksum mounted/config' >/dev/null
	assert_equal "$(query '[.waits[] | select(any(.objects[]?; .object | endswith("/mounted/config"))).reason] |
		unique - ["kernel lock"] | join(",")')" 'remote file'
}

@test "a name look-up is shown as the call that the program made" {
	cat >lookup.py <<-'E'
		import socket
		silent = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
		silent.bind(("127.0.0.1", 53))
		try:
		    socket.getaddrinfo("db.invalid.", 80, socket.AF_INET)
		except OSError:
		    pass
	E
	printf 'nameserver 127.0.0.1\noptions timeout:1 attempts:1\n' >resolv.conf
	echo 'hosts: dns' >nsswitch.conf
	unshare --net --mount sh -ec 'ip link set lo up
		for name in resolv.conf nsswitch.conf; do mount --bind $name /etc/$name; done
		exec "$OFFCPU" -q -- python3 lookup.py'
	assert_equal "$(query '.waits | map(select(.reason == "poll")) | max_by(.ns) |
		"\(.call) \(.objects[0].object)"')" 'getaddrinfo udp 127.0.0.1:53'
}
