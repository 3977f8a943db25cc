#!/usr/bin/env bats
# Reasons come from the names of kernel functions, so guests run this file too.

load recording

# assert_reason REASON: is that of every wait in its function that blocked for long.
assert_reason() {
	assert_equal "$(query "[at(\"in_${1// /_}\") | select(.state != \"preempted\")] |
		(map(.ns - .runqueue_ns) | max) as \$most |
		map(select(.ns - .runqueue_ns > \$most / 3).reason) | unique | join(\",\")")" "$1"
}

@test "each kind of wait has its reason" {
	"$OFFCPU" -q -- "$WORKLOADS/reasons" "$([[ ${GUEST:-} ]] && echo 400 || echo 50)" >truth
	local reason
	for reason in sleep futex signal poll pipe socket accept event 'file lock'; do
		assert_reason "$reason"
	done
	assert_equal "$(query '[at("in_child").reason] | any(. == "child")')" true
	for reason in terminal ipc 'async io' 'page fault'; do
		if grep -qx "in_${reason// /_}" truth; then
			assert_reason "$reason"
		fi
	done
}

@test "waits for a disk have their reasons" {
	[[ $(stat -f -c %T .) =~ ^(ext2/ext3|xfs|btrfs)$ ]] || skip 'this directory is not on a disk'
	"$OFFCPU" -q --off-cpu-thresh 0 -- "$WORKLOADS/reasons" disk
	local reason
	for reason in fsync 'disk read' 'disk write' 'page fault'; do
		assert_equal "$(query "[at(\"in_${reason// /_}\").reason] | any(. == \"$reason\")")" true "$reason"
	done
}

@test "a cgroup that has used up its quota is throttled" {
	[[ -n ${GUEST:-} ]] || skip "changes the machine's cgroups, so it runs in guests"
	mkdir groups
	mount -t cgroup2 none groups
	echo +cpu >groups/cgroup.subtree_control
	mkdir groups/slow
	echo '20000 100000' >groups/slow/cpu.max
	"$OFFCPU" -q -- sh -c 'echo $$ >groups/slow/cgroup.procs; exec "$0" 1 1500' "$WORKLOADS/spinners" >truth
	rmdir groups/slow
	umount groups
	# The rest is waiting behind other tasks.
	assert_near "$(query '[at("spin") | select(.reason == "cgroup throttling").ns] | add')" \
		"$(measured spin)" 40
}
