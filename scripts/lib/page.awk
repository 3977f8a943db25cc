# Turns a page of the manual into the script that scripts/run-page runs.
function quoted(text) {
	gsub(/'/, "'\\\\''", text)
	return "'" text "'"
}

function setting(name, otherwise,    i) {
	for (i = 2; i <= NF; i++)
		if (index($i, name "=") == 1)
			return substr($i, length(name) + 2)
	return otherwise
}

!start && /^ *```/ {
	start = FNR
	indent = index($0, "`")
	language = substr($1, 4)
	file = setting("file", "")
	status = setting("status", 0)
	runs = !/ no-run/
	text = ""
	next
}
start && /^ *```$/ {
	if (file != "") {
		printf "printf %%s %s >%s\n", quoted(text), quoted(file)
	} else if (language ~ /^(sh|bash|shell|console)$/) {
		printf "check_options %d %s\n", start, quoted(text)
		if (runs)
			printf "run_block %d %d %s\n", start, status, quoted(text)
	}
	start = 0
}
start {
	line = substr($0, indent)
	if (language != "console" || continued || sub(/^\$ /, "", line)) {
		text = text line "\n"
		continued = line ~ /[\\|]$/
	}
}
