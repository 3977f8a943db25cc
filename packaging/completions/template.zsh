#compdef offcpu-rec

_offcpu-rec() {
	local command=record dashes=${words[(i)--]}
	local -a specs subcommands=(
		# @commands
	)

	if ((dashes < CURRENT)); then
		shift $dashes words
		((CURRENT -= dashes))
		_normal
		return
	fi
	if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then
		_describe command subcommands
		return
	fi
	if ((CURRENT > 2 && ${subcommands[(I)${(b)words[2]}:*]})); then
		command=$words[2]
		shift words
		((CURRENT--))
	fi

	# @options
	case $command in
	cache) specs+=('1:action:(list add prune)' '*:file:_files') ;;
	diff) specs+=('1:before:_files' '2:after:_files') ;;
	esac
	_arguments -s $specs
}

_offcpu-rec "$@"
