#!/usr/bin/env bats
# The recorder finds the very file that ran, wherever it was and however briefly.
# shellcheck disable=SC2154 # background sets started

load programs

setup_file() {
	make_program "$BATS_FILE_TMPDIR/old" old_wait
	make_program "$BATS_FILE_TMPDIR/new" new_wait
}

setup() {
	common_setup
	cp "$BATS_FILE_TMPDIR"/{old,new} .
	old_id=$(build_id_of old) new_id=$(build_id_of new)
	mkdir mnt
}

@test "attaching to a program that was replaced or deleted names the old one" {
	for change in 'mv next app' 'rm app'; do
		rm -rf .debug && install old app && cp new next
		background ./app wait
		wait_until is_running "$started" app
		$change
		"$OFFCPU" -p "$started" --duration 100ms
		end_background
		assert_named old_wait
		assert_contains "$(ids_in perf.data)"$'\n' "$old_id $PWD/app"$'\n'
		refute_contains "$(ids_in perf.data)$(perf script -F ip,dso)$(folded)" '(deleted)'
	done
}

@test "a program bound over another in a private namespace is itself, also from an archive" {
	"$OFFCPU" -- unshare -m sh -c 'mount --bind new old && ./old 200'
	assert_named new_wait
	assert_contains "$(ids_in perf.data)" "$new_id $PWD/old"
	drop_names
	"$OFFCPU" archive -o run.tar.zst
	rm -r .debug new
	assert_contains "$(folded -i run.tar.zst)" 'main;new_wait'
}

@test "a program on a tmpfs of another namespace, gone after 30 ms, is named" {
	"$OFFCPU" -- unshare -m sh -c 'mount -t tmpfs none mnt && cp old mnt/app && mnt/app 30 && rm mnt/app'
	rm old
	assert_named old_wait
	assert_contains "$(ids_in perf.data)" "$old_id $PWD/mnt/app"
}

@test "the traced program can unmount what it ran from, and chrooted into" {
	make_program static static_wait -static
	unshare -m "$OFFCPU" -- sh -ec '
		for round in 1 2 3; do
			mount -t tmpfs none mnt && cp old static mnt
			mnt/old 200 && chroot mnt /static 200
			umount mnt
		done'
	rm old static
	assert_contains "$(folded)" 'main;old_wait'
	assert_contains "$(folded)" 'main;static_wait'
}

@test "files of an overlay are found in the lower and the upper layer" {
	"$OFFCPU" -- unshare -m sh -ec '
		mount -t tmpfs none mnt && mkdir mnt/lower mnt/upper mnt/work mnt/merged && cp old mnt/lower
		cd mnt && mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=work merged || exit 0
		touch ../mounted && cp ../new merged && merged/old 200 && merged/new 200 && umount merged'
	[[ -e mounted ]] || skip 'this kernel has no overlayfs'
	rm old new
	assert_named old_wait
	assert_named new_wait
}

@test "two programs at one path each have their own frames" {
	for style in lazy all mmap2 mmap2-all; do
		for replace in cp install; do
			"$OFFCPU" --inject-buildid=$style -- \
				sh -c "$replace old app; ./app 100; $replace new app; ./app 100; rm app"
			assert_equal "$(query '[.waits[] | .stack[] | select(test("^(old|new)_wait"))] | unique | join(" ")')" \
				'new_wait old_wait' "$style, $replace:"
			assert_contains "$(ids_in perf.data)" "$old_id $PWD/app"
			assert_contains "$(ids_in perf.data)" "$new_id $PWD/app"
		done
	done
}

@test "programs with no build id are named after they are gone, each by its own bytes" {
	for name in first second; do
		make_program app "${name}_wait" -Wl,--build-id=none
		cp app at-one-inode
		"$OFFCPU" -o "$name.data" -- ./at-one-inode 50
		drop_names "$name.data"
	done
	rm app at-one-inode
	assert_contains "$(folded -i first.data)" 'main;first_wait'
	assert_contains "$(folded -i second.data)" 'main;second_wait'
	assert_equal "$("$OFFCPU" cache list | grep -cxF -e "- $PWD/at-one-inode")" 2
}

@test "a mapped file that shrinks to nothing does no harm" {
	cp "$(command -v bash)" shrinks
	run -0 "$OFFCPU" --inject-buildid=all -- \
		sh -c "'$WORKLOADS/mappings' 50 '$PWD/shrinks' & sleep 0.01; : >shrinks; wait"
	assert_contains "$(folded)" after_mapping
}

@test "a program that runs from memory is named" {
	"$OFFCPU" -- python3 -c '
import os
fd = os.memfd_create("app")
os.write(fd, open("old", "rb").read())
os.execve(fd, ["app", "200"], {})'
	rm old
	assert_contains "$(folded)" 'main;old_wait'
}
