# Usage: awk -v shell=bash|zsh|fish -f generate.awk ROWS template.SHELL
# Prints the template, with its lines "# @commands" and "# @options" replaced from ROWS, which
# scripts/lib/help.awk makes. A subcommand is NAME | ABOUT, and an option is
# SUBCOMMAND | SPELLINGS | VALUE | ABOUT. VALUE is - for none, file, dir, pid, user, text, or the
# choices; a leading = makes it optional.
BEGIN { FS = "[ \t]+[|][ \t]+" }

function bash_option(command, names, value, attached,    list, i, count) {
	count = split(names, list, " ")
	for (i = 1; i <= count; i++)
		printf "\t\t['%s %s']='%s%s'\n", command, list[i], attached ? "=" : "", value
}

function zsh_action(value) {
	if (value == "file") return "_files"
	if (value == "dir") return "_files -/"
	if (value == "pid") return "_pids"
	if (value == "user") return "_users"
	return value == "text" ? " " : "(" value ")"
}

function zsh_option(command, names, value, attached, about,    list, i, count, joint) {
	count = split(names, list, " ")
	for (i = 1; i <= count; i++) {
		joint = list[i] ~ /^--/ ? (attached ? "=-" : "=") : (attached ? "-" : "+")
		printf "\t[[ $command == %s ]] && specs+=('*%s%s[%s]%s')\n", command, list[i],
			value == "-" ? "" : joint, about,
			value == "-" ? "" : (attached ? "::" : ":") "value:" zsh_action(value)
	}
}

function fish_value(value, attached) {
	if (value == "-" || (attached && value == "text")) return ""
	if (value == "file") return " -rF"
	if (value == "dir") return " -xa '(__fish_complete_directories)'"
	if (value == "pid") return " -xa '(__fish_complete_pids)'"
	if (value == "user") return " -xa '(__fish_complete_users)'"
	return value == "text" ? " -x" : (attached ? " -fa '" : " -xa '") value "'"
}

function fish_option(command, names, value, attached, about) {
	gsub(/--/, "+l ", names)
	names = " " names
	gsub(/ -/, " -s ", names)
	gsub(/[+]l/, "-l", names)
	printf "complete -c offcpu-rec -n '__offcpu_rec_in %s'%s%s -d '%s'\n", command, names,
		fish_value(value, attached), about
}

function print_option(row,    field, attached) {
	split(row, field)
	attached = sub(/^=/, "", field[3])
	if (shell == "bash") bash_option(field[1], field[2], field[3], attached)
	if (shell == "zsh") zsh_option(field[1], field[2], field[3], attached, field[4])
	if (shell == "fish") fish_option(field[1], field[2], field[3], attached, field[4])
}

function print_command(row,    field) {
	split(row, field)
	if (shell == "bash") printf "\t\t%s\n", field[1]
	if (shell == "zsh") printf "\t\t'%s:%s'\n", field[1], field[2]
	if (shell == "fish") printf "\t%s\\t'%s' \\\n", field[1], field[2]
}

NR == FNR && NF == 2 { commands[++command_count] = $0 }
NR == FNR && NF == 4 { options[++option_count] = $0 }
NR == FNR { next }
/# @commands$/ { for (n = 1; n <= command_count; n++) print_command(commands[n]); next }
/# @options$/ { for (n = 1; n <= option_count; n++) print_option(options[n]); next }
{ print }
