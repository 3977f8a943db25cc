# bash completion for offcpu-rec
# shellcheck shell=bash

_offcpu_rec_value() {
	case $1 in
	file) _filedir ;;
	dir) _filedir -d ;;
	pid) _pids ;;
	user) mapfile -t COMPREPLY < <(compgen -u -- "$cur") ;;
	text) ;;
	*) mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur") ;;
	esac
}

_offcpu_rec() {
	local cur prev words cword split command=record value key i offered=()
	local commands=(
		# @commands
	)
	local -A values=(
		# @options
	)

	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done
	_init_completion -s || return
	if ((cword > 1)) && [[ " ${commands[*]} " == *" ${words[1]} "* ]]; then
		command=${words[1]}
	fi

	value=${values[$command $prev]:--}
	if [[ $value != - && ($value != =* || $split == true) ]]; then
		_offcpu_rec_value "${value#=}"
	elif [[ $cur == -* ]]; then
		for key in "${!values[@]}"; do
			[[ $key != "$command "* ]] || offered+=("${key#* }")
		done
		_offcpu_rec_value "${offered[*]}"
	elif ((cword == 1)); then
		_offcpu_rec_value "${commands[*]}"
	elif [[ $command == cache && $cword == 2 ]]; then
		_offcpu_rec_value 'list add prune'
	else
		_filedir
	fi
}

complete -F _offcpu_rec offcpu-rec
