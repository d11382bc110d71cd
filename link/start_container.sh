# Starts the agent in a container or a chroot, and writes no file. The helper puts these in front:
#   mark                       starts each line that is meant for the helper
#   sizes_amd64, sizes_arm64   "SIZE SIZE", of turbod and of turbo-client
#   tool, shell                see wire.Exec
#   loader                     start_container.py
# It is one block, so that the shell has read all of it before anything else is sent. The shell stays,
# so that the agent can read the environment that the tool gave it.
{
    refuse() {
        printf '\n%s refuse %s\n' "$mark" "$*"
        exit 1
    }
    [ -r "/proc/$$/environ" ] || refuse "container /proc is not mounted there"
    [ -c /dev/null ] || refuse "container there is no /dev/null there"
    for python in python3 /usr/bin/python3 /usr/libexec/platform-python /usr/bin/python3.* /usr/local/bin/python3.*; do
        case $python in *-config) continue ;; esac
        if command -v "$python" >/dev/null; then
            "$python" -ISB -c "$loader" "$mark" "$sizes_amd64" "$sizes_arm64" "$tool" "$shell"
            # A status above 128 is kept for the death of this shell, which means that of the container.
            case $? in 3) old=$python ;; 126 | 127) ;; *) exit 0 ;; esac
        fi
    done
    [ -z "${old-}" ] || refuse "install its Python is older than 3.8"
    refuse "container there is no Python there"
}
