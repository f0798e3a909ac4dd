# slow
# What scancel says of ids, options and filters that are wrong or match nothing.
held a -J "$TAG"
for words in 0 -- x12 "${a}_x" "${a}.x" "${a}_[1-" "${a}_7" "${a}.0" \
    "-s NOSUCH $a" "-t NOSUCH $a" "-u nosuchuser $a" "-n other$TAG $a" "-p nosuch $a" "-A nosuch $a" \
    "-q nosuch $a" "-R nosuch $a" "--wckey=nosuch $a" "-w nosuch $a" "-t RUNNING $a" "-t R $a" \
    "-n other$TAG" "-v -n other$TAG" "-v 59999999" "-Q 59999999" "-s USR1 59999999" "-n $TAG 59999999" \
    59999999_1 59999999.0 "-b 59999999" "-f 59999999" "-s USR1 -n $TAG" "--nosuch" "-Z" "-s" "-Q -v 59999999"; do
    echo "== scancel $words" | sed -E "s/(^| )$a([^0-9]|\$)/\1<a>\2/; s/$TAG/<tag>/"
    # shellcheck disable=SC2086
    try scancel $words | sed "s/$TAG/<tag>/; /select\//d"
    prints PD q "$a" %t || { echo "cancelled"; held a -J "$TAG"; }
done
