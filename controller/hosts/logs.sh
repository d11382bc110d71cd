# Prints this user's logs. Root prints everyone's, since a play may become any user.
#   last      how many lines of each, as tail takes it
print_logs() (
    { [ "$2" = "$me" ] || [ "$me" = 0 ]; } && enter "$1" "$2" || exit 0
    whose=$(name_of "$2")
    for log in *.*.log.1 *.*.log; do
        if [ -f "$log" ] && [ ! -L "$log" ]; then
            say "log $1/$log $whose"
            tail -n "$last" "./$log"
        fi
    done
)
each_runtime_dir print_logs
say "done "
