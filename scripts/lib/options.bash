# What --help says, for the checks that hold the manual and the completions to it.
# shellcheck shell=bash

# Prints each option that starts a line of standard input, as in "  -o, --output FILE  about".
listed_options() {
	sed -nE 's/^ +(--?[[:alpha:]])/\1/p' | sed -E 's/  .*//' |
		grep -oE '(^|[ ,|])(--[a-z][a-z0-9-]*|-[[:alpha:]])' | tr -d ' ,|' | LC_ALL=C sort -u
}

# help_options SUBCOMMAND
help_options() {
	"$OFFCPU" "$1" --help | listed_options
}

subcommands() {
	basename -s .txt "$ROOT"/src/cli/help/*.txt
}

# Prints the options in the shell text on standard input that offcpu-rec does not have.
unknown_options() {
	local words word command known
	while read -ra words; do
		command=record
		if [[ ${words[1]:-} == [a-z]* ]] && subcommands | grep -qxF "${words[1]}"; then
			command=${words[1]}
		fi
		known=$(help_options "$command")
		[[ ${words[*]} != *--inject-buildid* ]] || known+=$'\n'$(help_options inject)
		for word in "${words[@]}"; do
			case $word in
			--) break ;;
			--help | --version | -h | -V) continue ;;
			--*) word=${word%%[[=]*} ;;
			-[[:alpha:]]*) word=${word:0:2} ;;
			*) continue ;;
			esac
			grep -qxFe "$word" <<<"$known" || echo "offcpu-rec $command $word"
		done
	done < <(sed -e ':join' -e '/\\$/{N;s/\\\n//;b join}' | sed -E "s/'[^']*'//g; s/(^| )#.*//" |
		grep -oE '(^|[ /=(])offcpu-rec [^|;&)]*')
}
