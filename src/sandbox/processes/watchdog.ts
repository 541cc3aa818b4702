// Shell scripts that end a child's whole process group when nanobot is done with it, or dies.
//
// Each leaves a watchdog in the group, which waits on a pipe that only nanobot holds open. However nanobot ends, the
// system closes that pipe. Run a script as `/bin/sh -c SCRIPT sh PROGRAM ARGS…`, in a process group of its own.
import { randomInt } from "node:crypto";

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
 * Returns shell code that marks a process and all that it starts, and shell code that kills whatever bears that mark.
 *
 * The mark is a unique number, which becomes the limit on resident memory. Linux ignores that limit but shows it in
 * /proc, and every descendant inherits it. So it identifies even a process that has left the group.
 */
function marking(): { mark: string; killMarked: string } {
  const number = randomInt(2 ** 40, 2 ** 41);
  const killMarked = `killed=
  while marked=$(command -p grep -l '^Max resident set  *${number * 1024} ' /proc/[0-9]*/limits)
    [ "$marked" != "$killed" ]
  do
    for file in $marked; do file=\${file#/proc/}; kill -KILL "\${file%/limits}"; done
    killed=$marked
  done`;
  return { mark: `ulimit -S -m ${number} 2>/dev/null`, killMarked };
}

/** For a sandbox that lasts, where no namespace ends its processes. Closing descriptor 3 ends them all. */
export function sandboxScript(): string {
  const { mark, killMarked } = marking();
  return `( ${watchdog({ pipe: 3, first: killMarked, grace: "command -p sleep 1" })} >/dev/null 2>&1 & )
${mark}
{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null
exec "$@" 3<&-`;
}

/**
 * For a command that runs to its end. Its exit status is written to descriptor 3. Closing descriptor 4 ends all of its
 * processes, and closing descriptor 3 after that kills whatever is left of the group.
 *
 * `cat` is there to give the command real pipes: Node's are sockets, on which `> /dev/stderr` fails.
 */
export function commandScript(takesInput: boolean): string {
  const { mark, killMarked } = marking();
  return `
trap '' HUP INT PIPE TERM
${watchdog({ pipe: 4, first: killMarked, grace: "exec >&-; read -r _ <&3" })} &
${takesInput ? "command -p cat 2>&- 3>&- |" : "exec </dev/null;"} {
  (${mark}; trap - HUP INT PIPE TERM; exec "$@" 2>&1 3>&- 4>&-)
  echo "status $?" >&3
} 2>&3 | command -p cat`;
}
