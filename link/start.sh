# Starts the agent on a host, after receiving it if need be. The helper puts these in front:
#   mark                          starts each line that is meant for the helper
#   build_amd64, build_arm64      "DIGEST SIZE SIZE", of turbod and of turbo-client
# It is one block, so that the shell has read all of it before anything else is sent.
{
    say() { printf '\n%s %s\n' "$mark" "$*"; }
    refuse() {
        say "refuse $*"
        exit 1
    }
    closed() {
        case $(ls -ldL "$1") in d????-??-?*) ;; *) return 1 ;; esac
    }
    # Whether only this user can change what is in a directory, or put another in its place.
    private() {
        [ -d "$1" ] && [ ! -L "$1" ] && [ -O "$1" ] && closed "$1" &&
            { [ -k "${1%/*}" ] || [ "${1%/*}" = "$HOME" ] || closed "${1%/*}"; }
    }
    whole() {
        [ -f "$1" ] && [ -x "$1" ] && [ "$(wc -c <"$1")" -eq "$2" ]
    }
    start() {
        if whole "$1/turbod" "$agent_size" && whole "$1/turbo-client" "$client_size"; then
            exec "$1/turbod" agent "$mark"
        fi
    }
    # Whether an upload, which takes twice its size at first, leaves the reserves of package room.
    has_room() {
        df -Pk "$1" 2>/dev/null | {
            read -r _ && read -r device total _ free _ && [ "$total" -gt 0 ] || exit 0
            need=$(((agent_size + client_size) / 512)) reserve=$((total / 4))
            [ "$reserve" -ge 16384 ] || reserve=16384
            [ "$reserve" -le 262144 ] || reserve=262144
            [ "$free" -gt $((need + reserve)) ] || exit 1
            [ "$device" = tmpfs ] || exit 0
            while read -r name memory _; do
                [ "$name" != MemAvailable: ] || [ "$memory" -gt $((need + 196608)) ] || exit 1
            done </proc/meminfo
        }
    }
    # An agent holds a lock on its build. A young one may be about to start.
    remove_unused() {
        find "$1" -mindepth 1 -maxdepth 1 -type d -mmin +10 -exec flock -n {} rm -rf {} \; 2>/dev/null </dev/null
    }
    # Makes the directory $upload, or sets $why.
    prepare() {
        [ -e "$1" ] || mkdir -m 755 "$1" 2>/dev/null
        upload=$1/upload.$$
        if [ ! -e "$1" ]; then
            why="cannot be made"
        elif ! private "$1"; then
            why="is not this user's alone"
        elif ! { rm -rf "$upload" && mkdir -m 755 "$upload" && cat </dev/null >"$upload/all"; } 2>/dev/null; then
            why="cannot be written"
        elif ! { chmod 700 "$upload/all" && [ -x "$upload/all" ]; }; then
            why="is mounted noexec"
        elif ! has_room "$1" && ! { remove_unused "$1" && has_room "$1"; }; then
            why="is full"
        else
            return 0
        fi
        if private "$1"; then
            rm -rf "$upload"
            rmdir "$1" 2>/dev/null
        fi
        return 1
    }
    # gzip's checksum catches a cut upload, and each file gets its name only when it is complete.
    receive() {
        say "upload $arch"
        read -r size && head -c "$size" | gzip -dc >"$upload/all" &&
            head -c "$agent_size" "$upload/all" >"$upload/turbod" &&
            tail -c "$client_size" "$upload/all" >"$upload/turbo-client" &&
            chmod 755 "$upload/turbod" "$upload/turbo-client" &&
            mkdir -p "$1" && chmod 755 "$1" &&
            { whole "$1/turbo-client" "$client_size" || mv -f "$upload/turbo-client" "$1"; } &&
            { whole "$1/turbod" "$agent_size" || mv -f "$upload/turbod" "$1"; }
    }

    [ -z "${SSH_ORIGINAL_COMMAND+set}" ] || refuse "host the host forces a command of its own"
    platform=$(uname -sm)
    case $platform in
    "Linux x86_64") arch=amd64 build=$build_amd64 ;;
    "Linux aarch64" | "Linux arm64") arch=arm64 build=$build_arm64 ;;
    *) refuse "host turbod runs on Linux on amd64 and arm64, and the host is $platform" ;;
    esac
    [ -n "$build" ] || refuse "build this install of turbod has no agent for $arch"
    digest=${build%% *} client_size=${build##* } agent_size=${build#* }
    agent_size=${agent_size% *}

    # A running program keeps its file system busy. Any session does that to the home directory's.
    uid=$(id -u) mounts=$(cat /proc/mounts 2>/dev/null) reasons=
    set -- "$HOME/.turbod-agent"
    for shared in /tmp /var/tmp; do
        case $mounts in
        *" $shared "*) reasons="$shared is a mount point${reasons:+; }$reasons" ;;
        *) set -- "$shared/turbod-agent-$uid" "$@" ;;
        esac
    done
    for base; do
        if private "$base"; then start "$base/$digest"; fi
    done

    command -v gzip >/dev/null || refuse "install the host has no gzip, which unpacks the agent"
    for base; do
        if prepare "$base"; then
            trap 'rm -rf "$upload"; exit 1' HUP TERM PIPE
            receive "$base/$digest"
            rm -rf "$upload"
            start "$base/$digest"
            say "failed"
            exit 1
        fi
        reasons="$reasons${reasons:+; }$base $why"
    done
    refuse "install no directory can hold the agent: $reasons"
}
