# fish completion for offcpu-rec

set -g __offcpu_rec_commands \
	# @commands

# Whether the cursor is among the options of this subcommand. With none, they are record's.
function __offcpu_rec_in
    set -l words (commandline -opc)
    contains -- -- $words; and return 1
    contains -- "$words[2]" (string split -f1 \t $__offcpu_rec_commands); or set words[2] record
    test $words[2] = $argv[1]
end

function __offcpu_rec_wrapped
    set -l words (commandline -opc)
    set words $words[(contains -i -- -- $words)..-1]
    set -e words[1]
    complete -C (string join ' ' -- (string escape -- $words) (commandline -ct))
end

complete -c offcpu-rec -n 'test (count (commandline -opc)) = 1' -fa '$__offcpu_rec_commands'
complete -c offcpu-rec -n 'contains -- -- (commandline -opc)' -fa '(__offcpu_rec_wrapped)'
complete -c offcpu-rec -n '__offcpu_rec_in cache; and test (count (commandline -opc)) = 2' \
    -fa 'list add prune'
# @options
