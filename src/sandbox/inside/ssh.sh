#!/bin/sh
# Takes the place of ssh, scp and sftp in a sandbox. They ignore both the proxy variables and HOME, so this gives them
# nanobot's proxy, and the keys and settings in the sandbox's own ~/.ssh.
here=${0%/*}
name=${0##*/}
mkdir -p -m 700 "$HOME/.ssh"
for key in "$HOME/.ssh/id_rsa" "$HOME/.ssh/id_ecdsa" "$HOME/.ssh/id_ed25519"; do
  [ -f "$key" ] && set -- -i "$key" "$@"
done
[ -n "$NANOBOT_PROXY" ] && set -- -o "ProxyCommand=env -u NODE_OPTIONS node '$here/../node-preload.js' %h %p" "$@"
# Nobody is there to confirm a host that is met for the first time. One whose key has changed is still refused.
printf 'Include "%s"\nHost *\nUserKnownHostsFile "%s"\nStrictHostKeyChecking accept-new\n' \
  "$HOME/.ssh/config" "$HOME/.ssh/known_hosts" >"$HOME/.ssh/config.$$" && mv "$HOME/.ssh/config.$$" "$HOME/.ssh/nanobot-config"

IFS=:
for folder in $PATH; do
  [ "$folder" != "$here" ] && [ -x "$folder/$name" ] && exec "$folder/$name" -F "$HOME/.ssh/nanobot-config" "$@"
done
echo "$name: command not found" >&2
exit 127
