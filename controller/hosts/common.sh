# What comes before each of the other scripts. They run as the login user, and again under become.
# They start none of turbod's programs, so they serve any build on any host, and root runs nothing that
# the login user can write. These are put in front:
#   mark      starts each line that is meant for "turbod hosts"
#   named     the host's turbod_agent_dir, or nothing
#   dry       not empty under Ansible's --check
#   passed    under become, what followed "done" for the login user
say() { printf '\n%s %s\n' "$mark" "$*"; }
me=$(id -u)
name_of() { id -nu "$1" 2>/dev/null || echo "$1"; }
owner_of() { ls -ldn "$1" 2>/dev/null | { read -r _ _ owner _ && echo "$owner"; }; }
# Enters a directory of the user $2 that is no symlink. From then on, nobody can put another in its place.
enter() {
    cd -P "${1%/*}/" && inside=${PWD%/}/${1##*/} && cd -P "./${1##*/}" && [ "$PWD" = "$inside" ] && [ "$(owner_of .)" = "$2" ]
} 2>/dev/null
# Runs a function on each runtime directory that we can see, with its user's id. See protocol/rundir.
each_runtime_dir() {
    for dir in /run/user/[0-9]*/turbod /run/turbod-0 /tmp/turbod-[0-9]*; do
        user=${dir#/run/user/}
        user=${user%/turbod}
        user=${user##*-}
        case $user in *[!0-9]*) continue ;; esac
        if [ -d "$dir" ] && [ ! -L "$dir" ] && [ "$(owner_of "$dir")" = "$user" ]; then "$1" "$dir" "$user"; fi
    done
}
say "user $(name_of "$me")"
