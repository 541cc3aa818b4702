// Shell scripts that end a child's whole process group when nanobot is done with it, or dies.
//
// Each leaves a watchdog in the group, which waits on a pipe that only nanobot holds open. However nanobot ends, the
// system closes that pipe. Run a script as `/bin/sh -c SCRIPT sh PROGRAM ARGS…`, in a process group of its own.

/** Waits until descriptor `pipe` is closed, then sends the group SIGTERM, runs `grace`, and sends it SIGKILL. */
function watchdog({ pipe, first = "", grace }: { pipe: number; first?: string; grace: string }): string {
  return `{
  trap '' HUP INT PIPE TERM
  read -r _ <&${pipe}
  ${first}
  kill -TERM 0
  ${grace}
  kill -KILL 0
}`;
}

/** For a program that we talk to on stdin and stdout, such as an MCP server. Closing descriptor 3 ends it. */
export function serverScript(): string {
  return `( ${watchdog({ pipe: 3, grace: "command -p sleep 1" })} >/dev/null 2>&1 & )
exec "$@" 3<&-`;
}

/**
 * For a command that runs to its end. Its exit status is written to descriptor 3. Closing stdin ends all of its
 * processes, and closing descriptor 3 after that kills whatever is left of the group.
 *
 * `mark` is a unique number, which becomes the command's limit on resident memory. Linux ignores that limit but shows
 * it in /proc, and every descendant inherits it. So it identifies even one that has left the process group.
 *
 * `cat` is there to give the command a real pipe: Node's are sockets, on which `> /dev/stderr` fails.
 */
export function commandScript(mark: number): string {
  const killMarked = `killed=
  while marked=$(command -p grep -l '^Max resident set  *${mark * 1024} ' /proc/[0-9]*/limits)
    [ "$marked" != "$killed" ]
  do
    for file in $marked; do file=\${file#/proc/}; kill -KILL "\${file%/limits}"; done
    killed=$marked
  done`;
  return `
trap '' HUP INT PIPE TERM
exec 4<&0 </dev/null
${watchdog({ pipe: 4, first: killMarked, grace: "exec >&-; read -r _ <&3" })} &
{
  (ulimit -S -m ${mark} 2>/dev/null; trap - HUP INT PIPE TERM; exec "$@" 2>&1 3>&- 4>&-)
  echo "status $?" >&3
} 2>&3 | command -p cat`;
}
