#!/usr/bin/env bats
# make install and uninstall, and the man pages and completions that they put in place.

load common
source "$ROOT/scripts/lib/options.bash"

setup_file() {
	export SHARE=$BATS_FILE_TMPDIR/usr/local/share
	make -s -C "$ROOT" install DESTDIR="$BATS_FILE_TMPDIR"
}

# Each of these prints what its shell offers at the end of the line $1.
bash_offers() {
	bash -c 'source /usr/share/bash-completion/bash_completion
		source "$SHARE/bash-completion/completions/offcpu-rec"
		COMP_LINE=$1 COMP_POINT=${#1}
		read -ra COMP_WORDS <<<"${1//=/ = }"
		[[ $1 != *" " ]] || COMP_WORDS+=("")
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
		_offcpu_rec offcpu-rec 2>/dev/null
		printf "%s\n" "${COMPREPLY[@]}"' bash "$1" | LC_ALL=C sort -u
}

fish_offers() {
	fish --no-config -c 'source $SHARE/fish/vendor_completions.d/offcpu-rec.fish
		complete -C $argv[1]' -- "$1" | cut -f 1 | sed 's/=$//; s/.*=//' | LC_ALL=C sort -u
}

zsh_offers() {
	timeout 60 zsh -f "$ROOT/tests/e2e/complete.zsh" "$SHARE/zsh/site-functions" "$1" |
		LC_ALL=C sort -u
}

assert_offers_options() {
	local command
	for command in $(subcommands); do
		diff -u --label "$command --help" <(help_options "$command") \
			--label completions <("$1" "offcpu-rec $command -")
	done
	diff -u <(help_options record) <("$1" 'offcpu-rec -')
}

assert_offers_values() {
	touch slow.data
	[ "$("$1" 'offcpu-rec rep')" = report ]
	[ "$("$1" 'offcpu-rec report -f sp')" = speedscope ]
	[ "$("$1" 'offcpu-rec why --format=j')" = json ]
	[ "$("$1" 'offcpu-rec --inject-buildid=la')" = lazy ]
	[ "$("$1" 'offcpu-rec report -i sl')" = slow.data ]
	[ "$("$1" 'offcpu-rec diff sl')" = slow.data ]
	[ "$("$1" 'offcpu-rec cache pr')" = prune ]
	[ "$("$1" 'offcpu-rec -a -- sha256su')" = sha256sum ]
}

@test "install keeps to DESTDIR and PREFIX, and uninstall leaves only what others put there" {
	where=(DESTDIR="$PWD/a stage" PREFIX=/opt/waits)
	(umask 077 && make -s -C "$ROOT" install "${where[@]}")
	cd 'a stage'
	[ "$(find . ! -type d ! -path './opt/waits/*')" = "" ]
	[ "$(find . ! -perm -o=r)" = "" ]
	[ "$(find . -xtype l)" = "" ]
	[ "$(opt/waits/bin/offcpu-rec --version)" = "$("$OFFCPU" --version)" ]
	grep -qx libdir=/opt/waits/lib opt/waits/lib/pkgconfig/offcpu.pc

	touch opt/waits/bin/other
	make -s -C "$ROOT" uninstall "${where[@]}"
	[ "$(find . ! -type d)" = ./opt/waits/bin/other ]
}

@test "the completions know every subcommand" {
	diff -u <(cat "$ROOT"/src/cli/{main,commands}.c 2>/dev/null |
		grep -oP '\{ "\K[a-z]+(?=", [a-z]+_main)' | sort) <(subcommands | sort)
}

@test "each --help starts with examples that use real options" {
	for command in $(subcommands); do
		run -0 "$OFFCPU" "$command" --help
		head -n 8 <<<"$output" | grep -qE '^ +(sudo )?offcpu-rec ' ||
			fail "$command --help has no example at its top"
		[ "$(grep -E '^ +(sudo )?offcpu-rec ' <<<"$output" | unknown_options)" = "" ]
	done
}

@test "each man page formats cleanly and lists the options of its --help" {
	for command in $(subcommands); do
		page=offcpu-rec-$command
		grep -qF "*$page*(1)" "$ROOT/docs/man/offcpu-rec.1.scd"
		LC_ALL=C MANWIDTH=200 run -0 --separate-stderr man --warnings -M "$SHARE/man" "$page"
		[ "${stderr?}" = "" ] || fail "$page: $stderr"
		diff -u --label "$command --help" <(help_options "$command") \
			--label "docs/man/$page.1.scd" <(grep '^       -' <<<"$output" | listed_options)
		[ "$(sed -n '/^EXAMPLES/,/^[A-Z]/p' <<<"$output" | unknown_options)" = "" ]
	done
}

@test "bash completes options, values and the wrapped command" {
	assert_offers_options bash_offers
	assert_offers_values bash_offers
}

@test "fish completes options, values and the wrapped command" {
	assert_offers_options fish_offers
	assert_offers_values fish_offers
}

@test "zsh completes options, values and the wrapped command" {
	assert_offers_options zsh_offers
	assert_offers_values zsh_offers
}
