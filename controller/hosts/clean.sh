# Ends this user's agents and daemons, and removes their files. It goes by the exact names that turbod
# gives, in directories that have turbod's name and their user's id, and leaves anything else.
#
# Root also cleans up after the other users that a play has become. It spares one who has an agent of
# their own, or who runs turbod there.
case $named in "~" | "~/"*) named=$HOME${named#?} ;; esac
[ -z "$dry" ] || say dry
busy() {
    say "busy $*"
    exit
}
is_alive() { readlink "/proc/$1/exe" >/dev/null 2>&1; }
whereabouts() { readlink "/proc/$1/ns/pid" && readlink "/proc/$1/root"; } 2>/dev/null

# Each list has UID:PID words. A container's processes are not the host's.
here=$(whereabouts $$) agents= daemons= others=
for process in /proc/[0-9]*; do
    { read -r program <"$process/comm"; } 2>/dev/null && [ "$program" = turbod ] || continue
    pid=${process#/proc/}
    case $(readlink "$process/exe" 2>/dev/null) in */turbod | */"turbod (deleted)") ;; *) continue ;; esac
    [ "$(whereabouts "$pid")" = "$here" ] || continue
    found=" $(owner_of "$process"):$pid"
    case $(tr '\0' '|' 2>/dev/null <"$process/cmdline" | cut -d '|' -f 2-) in
    "agent|turbod-link-"*) agents=$agents$found ;;
    "serve|--collection|"*"|--spawned|"*) daemons=$daemons$found ;;
    *) others=$others$found ;;
    esac
done

# Runs a function on each place where the user $2, whose home is $3, may have uploads. See link/start.sh.
each_upload_dir() {
    for base in "/var/tmp/turbod-agent-$2" "/tmp/turbod-agent-$2" "$3/.turbod-agent" ${named:+"$named/turbod-agent-$2"}; do
        if [ -d "$base" ] && [ ! -L "$base" ] && [ "$(owner_of "$base")" = "$2" ]; then "$1" "$base"; fi
    done
}
is_ours() {
    [ "$1" != "$me" ] || return 0
    case $agents$others in *" $1:"*) return 1 ;; esac
    [ "$me" = 0 ] && [ -z "$(each_upload_dir echo "$1" "$(getent passwd "$1" 2>/dev/null | cut -d : -f 6)")" ]
}
ours_of() { for entry; do if is_ours "${entry%:*}"; then echo "${entry#*:}"; fi; done; }
our_agents=$(ours_of $agents) our_daemons=$(ours_of $daemons)

# An agent that is ended while idle costs its run nothing. In the middle of a task, it would cost the host.
has_children() { grep -qs "^PPid:[[:space:]]*$1\$" /proc/[0-9]*/status; }
traffic() { grep -s '^[rw]char' "/proc/$1/io"; }
for pid in $our_agents; do
    before=$(traffic "$pid")
    if has_children "$pid" || { sleep 2 && is_alive "$pid" && { has_children "$pid" || [ "$(traffic "$pid")" != "$before" ]; }; }; then
        busy "a run is using the host, through the agent with pid $pid"
    fi
done

# A daemon finishes the calls that it runs, and takes its Pythons with it.
for pid in $our_agents $our_daemons; do
    [ -n "$dry" ] || { kill -TERM "$pid" && kill -CONT "$pid"; } 2>/dev/null
    say "ended $pid"
done
waited=0
for pid in $our_agents $our_daemons; do
    while [ -z "$dry" ] && is_alive "$pid"; do
        [ "$waited" -lt 100 ] || busy "the daemon with pid $pid still runs a task, such as an async job, and exits after it"
        sleep 0.1 2>/dev/null || { sleep 1 && waited=$((waited + 9)); }
        waited=$((waited + 1))
    done
done

# Removes the directory $1, in which we stand, and says what became of it.
finish() {
    if [ -n "$dry" ] || { cd .. && rmdir "./${1##*/}" 2>/dev/null; } || [ ! -e "$1" ]; then
        say "removed $1"
    elif rest=$(ls -A "./${1##*/}" | head -n 5 | tr '\n' ' ') && [ -n "$rest" ]; then
        say "left $1 holds what no link has put there: $rest"
    else
        say "left $1 is empty, and this user may not remove it"
    fi
}
remove() { [ -n "$dry" ] || why=$(rm "$@" 2>&1) || say "failed $PWD: $why"; }
clean_uploads() (
    enter "$1" "$me" || exit 0
    for build in *; do
        case $build in
        upload.*[!0-9]* | upload.) continue ;;
        upload.*) ;;
        *[!0-9a-f]*) continue ;;
        *) [ ${#build} = 32 ] || continue ;;
        esac
        (enter "./$build" "$me" && remove -f all turbod turbo-client)
        [ -n "$dry" ] || rmdir "./$build" 2>/dev/null
    done
    finish "$1"
)
clean_runtime_dir() (
    if ! is_ours "$2"; then
        if [ "$me" = 0 ]; then say "theirs $1 $(name_of "$2")"; else say "unreached $1 $(name_of "$2")"; fi
        exit
    fi
    enter "$1" "$2" || exit 0
    for record in ./*.*+*@*/daemon.json; do # a daemon holds a lock on it, even one that we cannot see
        if [ -z "$dry" ] && [ -f "$record" ] && command -v flock >/dev/null && ! flock -ns "$record" true; then
            busy "a daemon is using $1"
        fi
    done
    remove -rf ./*.*+*@*
    remove -f ./*.*+*.sock ./*.*+*.lock ./*.*.start ./*.*.log ./*.*.log.1
    finish "$1"
)
each_runtime_dir clean_runtime_dir
each_upload_dir clean_uploads "$me" "$HOME"
for dir in ${named:+"$named" "$named/bin"} /usr/local/bin /usr/bin; do
    [ ! -f "$dir/turbod" ] || say "left $dir/turbod is an install, which is yours to remove"
done
say "done "
