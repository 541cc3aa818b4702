// Reads keys and pastes from the terminal.
import { emitKeypressEvents, type Key } from "node:readline";

export interface KeyListener {
  key(sequence: string | undefined, key: Key): void;
  /** A whole paste, line breaks and all. */
  paste(text: string): void;
}

/** Takes the keyboard, and returns the way to give it back. */
export function listenToKeys(listener: KeyListener): () => void {
  const { stdin, stdout } = process;
  let pasted: string | undefined;

  function onKey(sequence: string | undefined, key: Key): void {
    if (key.name === "paste-start") pasted = "";
    else if (pasted === undefined) listener.key(sequence, key);
    // Ctrl-C is the way out of a paste whose end got lost.
    else if (key.name !== "paste-end" && sequence !== "\x03") pasted += sequence ?? "";
    else {
      listener.paste(pasted);
      pasted = undefined;
    }
  }

  function release(): void {
    process.off("exit", release);
    stdout.write("\x1b[?2004l");
    stdin.off("keypress", onKey).setRawMode(false).pause();
  }

  emitKeypressEvents(stdin);
  stdin.setRawMode(true).on("keypress", onKey).resume();
  // Asks the terminal to mark where a paste begins and ends.
  stdout.write("\x1b[?2004h");
  process.on("exit", release);
  return release;
}
