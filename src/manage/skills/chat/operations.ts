// The operations on skills that /skill and the `skill` tool are handed.
export { install, installForModel, remove, setEnabled, update } from "./changes.ts";
export { doctor, history, search, searchOnline, test } from "./reports.ts";
export { accept, proposals, reject } from "./proposals.ts";
