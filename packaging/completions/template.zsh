#compdef offcpu-rec

_offcpu-rec() {
	local command=record
	local -a specs commands=(
		# @commands
	)

	if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then
		_describe command commands
		return
	fi
	if ((CURRENT > 2 && ${commands[(I)${(b)words[2]}:*]})); then
		command=$words[2]
		shift words
		((CURRENT--))
	fi

	# @options
	case $command in
	record)
		[[ $PREFIX == -* && ${words[(i)--]} -ge CURRENT ]] || specs+=('(-)*::command:_normal')
		;;
	cache) specs+=('1:action:(list add prune)' '*:file:_files') ;;
	diff) specs+=('1:before:_files' '2:after:_files') ;;
	esac
	_arguments -s -S $specs
}

_offcpu-rec "$@"
