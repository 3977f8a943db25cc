#!/usr/bin/env bats
# The manual's commands run, and its links lead somewhere.

load common

# Prints the anchors that a Markdown renderer gives the headings of a page.
anchors() {
	sed -nE '/^```/,/^```/d; s/^#+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

@test "the commands of the README and of every page run" {
	"$ROOT/scripts/run-page" "$ROOT/README.md" "$ROOT"/docs/*.md
}

@test "a failing command, a wrong status and an unknown option each fail a page" {
	cat >page.md <<-'END'
		```text file=note.txt
		it's here
		```
		```console
		$ kept=$(grep -c "it's here" \
		    note.txt)
		this line is output
		```
		```sh status=1
		test "$kept" = 1 || exit 7
		false
		```
		```sh
		offcpu-rec report -i missing.data
		true
		```
		```sh status=1
		true
		```
		```sh no-run
		sudo offcpu-rec -a --duration 1h --no-such-option -- ls --color
		```
	END
	run -1 "$ROOT/scripts/run-page" page.md
	diff -u - <(grep ^page.md <<<"$output") <<-'END'
		page.md:13: the block ended with status 2, not 0
		page.md:17: the block ended with status 0, not 1
		page.md:20: --help does not list: offcpu-rec record --no-such-option
	END
}

@test "every link leads to a file and a heading" {
	broken=()
	for page in "$ROOT/README.md" "$ROOT"/docs/*.md; do
		while IFS='#' read -r file anchor; do
			target=${file:+${page%/*}/$file}
			if [[ ! -e ${target:=$page} ]] ||
				{ [[ $anchor ]] && ! grep -qxFe "$anchor" <(anchors "$target"); }; then
				broken+=("${page#"$ROOT/"}: $file#$anchor")
			fi
		done < <(sed '/^```/,/^```/d' "$page" | grep -oP '\]\(\K(?![a-z]+:)[^) ]+')
	done
	[ "${#broken[@]}" = 0 ] || fail "broken links: ${broken[*]}"
}

@test "the README links to every page" {
	for page in "$ROOT"/docs/*.md; do
		grep -qF "(docs/${page##*/}" "$ROOT/README.md" || fail "no link to ${page##*/}"
	done
}
