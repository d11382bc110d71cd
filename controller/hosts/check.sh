# Says why this user's calls would run cold, and changes nothing. For the login user, link/start.sh
# has run before it.
#   python    the host's interpreter, as a shell reads it
#   passed    the directory of the agent
cold() { say "cold $*"; }

version=$(eval "$python"' -B -c "import sys; print(sys.version_info[0] * 100 + sys.version_info[1])"' 2>/dev/null | tail -n 1)
case $version in
"" | *[!0-9]*) cold python_start "its Python, $python, does not run" ;;
*) [ "$version" -ge 308 ] || cold python_start "its Python, $python, is older than 3.8" ;;
esac

near=$passed
while [ -n "$near" ] && [ ! -e "$near" ]; do near=${near%/*}; done
[ -x "${near:-/}" ] || cold client_unreachable "this user cannot enter $near, which would hold turbo-client"

# As Locate and Check in protocol/rundir.
dir=/tmp/turbod-$me
if [ "$(owner_of "/run/user/$me/")" = "$me" ]; then
    dir=/run/user/$me/turbod
elif [ "$me" = 0 ] && [ -w /run ]; then
    dir=/run/turbod-0
fi
if [ -e "$dir" ] || [ -L "$dir" ]; then
    case $(owner_of "$dir")$(ls -ld "$dir") in
    "$me"d????-??-?*) ;;
    *) cold runtime_dir "the runtime directory $dir is not this user's alone" ;;
    esac
elif [ ! -w "${dir%/*}" ]; then
    cold runtime_dir "the runtime directory $dir cannot be made"
fi

# As MayGrow in protocol/room, in KiB.
need_room() {
    reserve=$(($2 / 4))
    [ "$reserve" -ge 196608 ] || reserve=196608
    [ "$reserve" -le 1048576 ] || reserve=1048576
    [ "$3" -ge $((reserve + 49152)) ] || cold low_memory "$1 has less than $((reserve / 1024 + 48)) MiB of memory free"
}
field() { while read -r name value _; do [ "$name" != "$1" ] || echo "$value"; done <"$2"; } 2>/dev/null
total=$(field MemTotal: /proc/meminfo)
free=$(field MemAvailable: /proc/meminfo)
[ -z "$free" ] || need_room "the machine" "$total" "$free"
[ ! -r /proc/self/cgroup ] || while IFS=: read -r _ controllers group; do
    case $controllers in
    "") top=/sys/fs/cgroup file=memory.max used=anon ;;
    memory) top=/sys/fs/cgroup/memory file=memory.limit_in_bytes used=total_rss ;;
    *) continue ;;
    esac
    while :; do
        limit=$(cat "$top$group/$file" 2>/dev/null)
        case $limit in "" | max | ????????????????*) ;; *)
            held=$(field "$used" "$top$group/memory.stat")
            need_room "the cgroup" $((limit / 1024)) $(((limit - ${held:-0}) / 1024 - 16384)) # less the agent and a task
            ;;
        esac
        case $group in */*) group=${group%/*} ;; *) break ;; esac
    done
done </proc/self/cgroup
say "done $passed"
