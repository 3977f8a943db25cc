# Usage: zsh -f complete.zsh DIRECTORY LINE
# Prints what zsh offers after LINE, with the completions in DIRECTORY. Only an interactive zsh
# completes, so one runs on a terminal of our own, and notes each match as it is added.
zmodload zsh/zpty
export COMPLETIONS=$1 MATCHES=$PWD/zsh-matches
: >$MATCHES

cat >zsh-setup <<'END'
fpath=($COMPLETIONS $fpath)
autoload compinit && compinit -u -d ./zsh-dump
compadd() {
	local -a matches
	if ((!${@[(I)-[ODA]]})); then
		builtin compadd -O matches "$@"
		((!$#matches)) || print -rl -- $matches >>$MATCHES
	fi
	builtin compadd "$@"
}
complete-and-exit() {
	zle complete-word
	exit
}
unsetopt auto_list
zle -N complete-and-exit
bindkey '^I' complete-and-exit
print is-${:-ready}
END

zpty shell zsh -f -i
zpty -w shell 'source ./zsh-setup'
zpty -r shell ignored '*is-ready*'
zpty -w -n shell $2$'\t'
zpty -r shell >/dev/null
cat $MATCHES
