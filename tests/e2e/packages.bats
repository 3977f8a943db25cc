#!/usr/bin/env bats
# What we hand to others must work where there is no source, no compiler and no kernel header.

load common

# What a new user types. It ends with the time that app's threads slept in fetch_price.
FIRST_USE='offcpu-rec -q -- ./app && offcpu-rec report -f html -o page.html &&
	grep -q "</html>" page.html && offcpu-rec report -f folded | grep "fetch_price;"'

# assert_found_the_sleeps [LEAST_US]: they take 200 ms, of which a little is spent running.
assert_found_the_sleeps() {
	local slept
	slept=$(awk '/^app;.*;fetch_price;/ { sum += $NF } END { print sum + 0 }' <<<"$output")
	((slept >= ${1:-190000})) || fail "app slept 200 ms in fetch_price, not $slept us: $output"
}

setup_file() {
	# A repository of the files as they are now, so that uncommitted changes are tested too.
	export ORIGIN=$BATS_FILE_TMPDIR/origin APP=$BATS_FILE_TMPDIR/app
	make -s -C "$ROOT" dist BUILD="$BATS_FILE_TMPDIR"
	mkdir "$ORIGIN"
	tar -C "$ORIGIN" --strip-components=1 -xf "$BATS_FILE_TMPDIR"/offcpu-rec-*.tar.gz
	git -C "$ORIGIN" init -q
	git -C "$ORIGIN" add -A
	git -C "$ORIGIN" -c user.name=test -c user.email=test@offcpu-rec.invalid commit -qm Source
	cc -O2 -static -pthread -o "$APP" "$ROOT/examples/app.c"
}

@test "a clone installed elsewhere records and reports once the source is gone" {
	git clone -q "file://$ORIGIN" source
	make -s -C source CFLAGS=-O0 PREFIX="$PWD/else where" install
	rm -rf source
	cp "$APP" .
	PATH="$PWD/else where/bin:$PATH" run -0 sh -c "$FIRST_USE"
	assert_found_the_sleeps
}

@test "lintian accepts the .deb, and it works in a fresh system" {
	git clone -q "file://$ORIGIN" source
	make -s -C source deb
	mkdir download
	mv source/build/deb/*.deb download
	rm -rf source
	lintian --allow-root --fail-on error,warning download/*.deb
	assert_contains "$(dpkg-deb --field download/offcpu-rec_*.deb Depends)" libbpf

	cp "$APP" download
	run -0 "$ROOT/scripts/fresh-root" download sh -ec "
		apt-get update -qq
		DEBIAN_FRONTEND=noninteractive apt-get install -qq ./*.deb >/dev/null
		for tool in cc clang bpftool; do if command -v \$tool; then exit 1; fi; done
		test ! -e /usr/include/linux
		test -e /usr/share/man/man1/offcpu-rec.1.gz
		ldconfig -p | grep -q liboffcpu.so.0
		$FIRST_USE"
	assert_found_the_sleeps
}

@test "the static binary works in a guest that has only busybox" {
	[ "$(uname -m)" = x86_64 ] || skip "the guest is x86-64"
	# shellcheck source=../../scripts/lib/guest-images.bash
	source "$ROOT/scripts/lib/guest-images.bash"
	kernel=$(guest_kernel 6.1 amd64)
	mkdir -p files/{bin,dev,proc,sys,tmp}
	install -s "$ROOT/build/static/offcpu-rec" files/bin
	cp /bin/busybox files/bin
	cp "$APP" files/tmp
	install /dev/stdin files/init <<-END
		#!/bin/busybox sh
		/bin/busybox --install -s /bin
		mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
		cd /tmp && echo && $FIRST_USE
		poweroff -f
	END
	(cd files && find . | cpio --quiet --create --format=newc) >initrd

	timeout 600 qemu-system-x86_64 -accel tcg -cpu max -m 1G -nodefaults -display none -no-reboot \
		-serial file:console -kernel "$kernel/vmlinuz" -initrd initrd \
		-append 'console=ttyS0 quiet panic=-1 mitigations=off no_timer_check cryptomgr.notests'
	run tr -d '\r' <console
	# The host can stop the guest after a sleep's timer has started, and before its wait has.
	assert_found_the_sleeps 150000
}

@test "the static binary comes with the notice of each library in it" {
	cd "$ROOT/build/static"
	for source in glibc elfutils libbpf libzstd zlib xz-utils yajl libiberty xxhash uthash; do
		grep -q "^ *$source " NOTICE || fail "NOTICE does not name $source"
		[ -s "licenses/$source.copyright" ]
	done
	grep -q 'LESSER GENERAL PUBLIC' licenses/LGPL-2.1
	# libbfd is under the GPL, which would bind the whole binary.
	run -1 grep libbfd offcpu-rec.map
}
