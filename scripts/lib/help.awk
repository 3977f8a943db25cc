# Usage: awk -v make=header|source|completions|man -f help.awk src/cli/help/NAME.txt...
# Each option is written once, in the text of its subcommand's --help. This makes the rest from it.
# In that text an option is "  -o, --output FILE  about", and these lines are not shown:
#   #include NAME   stands for NAME.part
#   #= WORD...      the values of the option above, for the shells to offer
#   #+ TEXT         more about the option above, for the man page
#   #- OPTION       an option that is taken but not listed

function add_option(text, listed,    spelling) {
	sub(/^ +/, "", text)
	spelling = text
	sub(/  .*/, "", spelling)
	count++
	command_of[count] = command
	heading_of[count] = heading
	is_listed[count] = listed
	about[count] = substr(text, length(spelling) + 1)
	sub(/^ +/, "", about[count])
	if (spelling ~ /^-[^-]/)
		letter[count] = substr(spelling, 2, 1)
	if (match(spelling, /--[a-z0-9-]+/)) {
		name[count] = substr(spelling, RSTART + 2, RLENGTH - 2)
		value[count] = substr(spelling, RSTART + RLENGTH)
	}
	is_optional[count] = value[count] ~ /^\[=/
	if (is_optional[count])
		value[count] = substr(value[count], 3, length(value[count]) - 3)
	sub(/^ /, "", value[count])
}

# For the shells, which get it between quotes and brackets.
function unquoted(text) {
	gsub(/[]['$`]/, "", text)
	return text
}

function take(line,    part, words) {
	if (line ~ /^#include /) {
		part = FILENAME
		sub(/[^\/]*$/, substr(line, 10) ".part", part)
		while ((getline line < part) > 0)
			take(line)
		close(part)
	} else if (line ~ /^#= /) {
		choices[count] = substr(line, 4)
	} else if (line ~ /^#\+ /) {
		more[count] = more[count] "\n\t" scdoc(substr(line, 4))
	} else if (line ~ /^#- /) {
		add_option(substr(line, 4), 0)
	} else {
		if (line ~ /^ +--?[A-Za-z]/)
			add_option(line, 1)
		else if (line ~ /^        / && heading != "")
			about[count] = (about[count] == "" ? "" : about[count] " ") substr(line, match(line, /[^ ]/))
		else if (line ~ /^  / && heading == "Subcommands" && split(unquoted(line), words, /  +/))
			subcommands = subcommands words[2] " | " words[3] "\n"
		else if (line ~ /^  / && heading == "Examples")
			examples = examples substr(line, 3) "\n"
		else if (line !~ /^ /)
			heading = line ~ /:$/ ? substr(line, 1, length(line) - 1) : ""
		gsub(/["\\]/, "\\\\&", line)
		help[command] = help[command] "\t\t\"" line "\\n\"\n"
	}
}

function constant(i,    text) {
	text = "OPTION_" toupper(name[i])
	gsub(/-/, "_", text)
	return text
}

function print_header(    i, seen) {
	print "#pragma once\n\n#include \"cli/syntax.h\"\n\nenum {\n\tOPTION_FIRST_LONG = 255,"
	for (i = 1; i <= count; i++)
		if (letter[i] == "" && !seen[name[i]]++)
			print "\t" constant(i) ","
	print "};\n"
	for (i = 1; i <= command_count; i++)
		print "extern const struct syntax " commands[i] "_syntax;"
}

function print_syntax(command,    i, kind, letters) {
	print "\nconst struct syntax " command "_syntax = {\n\t.command = \"" command "\","
	print "\t.help =\n" help[command] "\t,\n\t.options = (const struct option[]){"
	for (i = 1; i <= count; i++) {
		if (command_of[i] != command)
			continue
		kind = value[i] == "" ? 0 : 1 + is_optional[i]
		if (letter[i] != "")
			letters = letters letter[i] substr("::", 1, kind)
		if (name[i] != "")
			printf "\t\t{ \"%s\", %d, 0, %s },\n", name[i], kind,
				letter[i] != "" ? "'" letter[i] "'" : constant(i)
	}
	# The recorder's options end at its command.
	print "\t\t{ 0 } },\n\t.letters = \"" (command == "record" ? "+:" : ":") letters "\",\n};"
}

# A row for packaging/completions/generate.awk.
function print_completion(i,    kind, brief) {
	kind = tolower(value[i])
	sub(/,\.\.\.$/, "", kind)
	kind = choices[i] != "" ? choices[i] : kind == "" ? "-" : \
		kind ~ /^(file|dir|pid|user)$/ ? kind : "text"
	brief = about[i]
	sub(/(;| \(|, such as).*/, "", brief)
	printf "%s | %s--%s | %s%s | %s\n", command_of[i], letter[i] != "" ? "-" letter[i] " " : "",
		name[i], is_optional[i] ? "=" : "", kind, unquoted(brief)
}

function scdoc(text) {
	gsub(/[*_\\]/, "\\\\&", text)
	return text ~ /^[-.]/ ? "\\" text : text
}

function print_man_option(i,    text) {
	text = toupper(heading_of[i])
	sub(/ \(.*/, "", text)
	if (heading_of[i] != heading_of[i - 1])
		print "# " text "\n"
	text = "_" scdoc(value[i]) "_"
	printf "%s*--%s*%s\n", letter[i] != "" ? "*-" letter[i] "*, " : "", name[i],
		value[i] == "" ? "" : is_optional[i] ? "[=" text "]" : " " text
	print "\t" scdoc(about[i]) (more[i] != "" ? "." : "") more[i] "\n"
}

FILENAME ~ /\.scd$/ {
	if ($0 == "; examples")
		print "# EXAMPLES\n\n```\n" examples "```"
	else if ($0 != "; options")
		print
	for (i = 1; $0 == "; options" && i <= count; i++)
		if (is_listed[i])
			print_man_option(i)
	next
}
FNR == 1 {
	command = FILENAME
	gsub(/^.*\/|\.txt$/, "", command)
	commands[++command_count] = command
}
{ take($0) }
END {
	if (make == "header")
		print_header()
	if (make == "source")
		print "#include \"options.h\""
	for (i = 1; make == "source" && i <= command_count; i++)
		print_syntax(commands[i])
	if (make == "completions")
		printf "%s", subcommands
	for (i = 1; make == "completions" && i <= count; i++)
		if (is_listed[i])
			print_completion(i)
}
