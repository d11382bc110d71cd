# Starts the agent on a host, after receiving it if need be. The helper puts these in front:
#   mark                          starts each line that is meant for the helper
#   build_amd64, build_arm64      "DIGEST SIZE SIZE ID ID", of turbod and of turbo-client
#   named                         the host's turbod_agent_dir, or nothing
#   check                         if not empty, it changes and starts nothing, and says what it would do
# It is one block, so that the shell has read all of it before anything else is sent.
{
    say() { printf '\n%s %s\n' "$mark" "$*"; }
    refuse() {
        say "refuse $*"
        exit 1
    }
    reject() { reasons="$reasons${reasons:+; }$*"; }
    closed() {
        case $(ls -ldL "$1") in d????-??-?*) ;; *) return 1 ;; esac
    }
    # Whether nobody else can replace what this user has in a directory.
    replace_proof() { [ -k "$1" ] || [ "$1" -ef "$HOME" ] || closed "$1"; }
    # Whether only this user can change what is in a directory, or put another in its place.
    private() {
        [ -d "$1" ] && [ ! -L "$1" ] && [ -O "$1" ] && closed "$1" && replace_proof "${1%/*}"
    }
    # Whether only root and the user $2 can change a path that has no symlinks, or anything above it.
    guarded() {
        above=$1
        while [ "$2" = 0 ] || [ "$above" != "$home" ]; do
            ls -ldn "${above:-/}" 2>/dev/null | {
                read -r mode _ owner _ && { [ "$owner" = 0 ] || [ "$owner" = "$2" ]; } || exit 1
                case $mode in [d-]????-??-?* | d????????[tT]*) ;; *) exit 1 ;; esac
            } || return 1
            [ -n "$above" ] || break
            above=${above%/*}
        done
    }
    whole() {
        [ -f "$1" ] && [ -x "$1" ] && [ "$(wc -c <"$1")" -eq "$2" ]
    }
    start() {
        if whole "$1/turbod" "$agent_size" && whole "$1/turbo-client" "$client_size"; then
            [ -z "$check" ] || { say "found $2 $1" && exit; }
            exec "$1/turbod" agent "$mark"
        fi
    }
    # Go writes a digest of each program near its start. BusyBox's grep would stop at a zero byte.
    is_this_build() {
        [ "$(wc -c <"$1")" -eq "$2" ] && head -c 32768 "$1" | LC_ALL=C tr -cd 'A-Za-z0-9_/-' | grep -qF -e "$3"
    } 2>/dev/null
    # Starts the programs that are installed in $1, if only root and the user $2 can change them. Else it sets $why.
    start_installed() {
        real=$(readlink -f "$1/turbod") && real=${real%/*}
        if ! guarded "$real/turbod" "$2" || ! guarded "$real/turbo-client" "$2"; then
            why="can be changed by others than root"
        elif ! is_this_build "$real/turbod" "$agent_size" "$agent_id" ||
            ! is_this_build "$real/turbo-client" "$client_size" "$client_id"; then
            why="holds another build of turbod"
        else
            start "$real" installed
            why="does not let this user run turbod"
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
    # Prints the path, or the nearest one above it that exists.
    nearest() {
        if [ -e "${1:-/}" ]; then readlink -f "${1:-/}"; else nearest "${1%/*}"; fi
    }
    is_noexec() {
        path=$(printf '%s\n' "$1" | sed 's/\\/\\134/g; s/ /\\040/g') longest=0 options=
        while read -r _ point _ these _; do
            case $path/ in "${point%/}"/*) [ ${#point} -lt "$longest" ] || longest=${#point} options=$these ;; esac
        done </proc/mounts
        case ,$options, in *,noexec,*) ;; *) return 1 ;; esac
    }
    # Tells what prepare would, without writing.
    foresee() {
        near=$(nearest "$1")
        if [ ! -e "$1" ] && ! { [ -d "$near" ] && [ -w "$near" ]; }; then
            why="cannot be made"
        elif if [ -e "$1" ]; then ! private "$1"; else ! replace_proof "$near"; fi; then
            why="is not this user's alone"
        elif [ ! -w "$near" ]; then
            why="cannot be written"
        elif is_noexec "$near"; then
            why="is mounted noexec"
        elif ! has_room "$near"; then
            why="is full"
        else
            say "found to_upload $1/$digest"
            exit
        fi
    }
    # Makes the directory $upload, or sets $why.
    prepare() {
        [ -e "$1" ] || { { [ -z "$named" ] || (umask 022 && mkdir -p "$named"); } && mkdir -m 755 "$1"; } 2>/dev/null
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
    set -- $build
    digest=$1 agent_size=$2 client_size=$3 agent_id=$4 client_id=$5
    uid=$(id -u) reasons= home=/ installed=
    case $named in "~" | "~/"*) named=$HOME${named#?} ;; esac

    # Root's install comes first, since root then runs nothing that the login user can write.
    for dir in ${named:+"$named" "$named/bin"} /usr/local/bin /usr/bin; do
        [ -f "$dir/turbod" ] || continue
        start_installed "$dir" 0
        case $dir in
        "$named" | "$named/bin") [ -n "$installed" ] || installed=$dir ;;
        *) reject "$dir $why" ;;
        esac
    done

    if [ -n "$named" ]; then
        home=$(readlink -f "$HOME") || home=/
        if [ -n "$installed" ]; then # it may be this user's own, and no upload goes beside it
            start_installed "$installed" "$uid"
            refuse "install $installed, which turbod_agent_dir names, $why"
        fi
        guarded "$(nearest "$named")" "$uid" || refuse "install $named, which turbod_agent_dir names, can be changed by other users"
        set -- "$named/turbod-agent-$uid"
    else
        # A running program keeps its file system busy. Any session does that to the home directory's.
        mounts=$(cat /proc/mounts 2>/dev/null)
        set -- "$HOME/.turbod-agent"
        for shared in /tmp /var/tmp; do
            case $mounts in
            *" $shared "*) reject "$shared is a mount point" ;;
            *) set -- "$shared/turbod-agent-$uid" "$@" ;;
            esac
        done
    fi
    for base; do
        if private "$base"; then start "$base/$digest" uploaded; fi
    done

    command -v gzip >/dev/null || refuse "install the host has no gzip, which unpacks the agent"
    for base; do
        if [ -n "$check" ]; then
            foresee "$base"
        elif prepare "$base"; then
            trap 'rm -rf "$upload"; exit 1' HUP TERM PIPE
            receive "$base/$digest"
            rm -rf "$upload"
            start "$base/$digest"
            say "failed"
            exit 1
        fi
        reject "$base $why"
    done
    refuse "install no directory can hold the agent: $reasons"
}
