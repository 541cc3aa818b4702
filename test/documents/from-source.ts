// Import this in a test that reads a document or a page in-process. The reader is a child process that starts from its
// own source file, and Node 20 needs a loader for that.
const loader = new URL("typescript-loader.mjs", import.meta.url).href;
const register = `import { register } from "node:module"; register(${JSON.stringify(loader)});`;
process.execArgv.push("--import", `data:text/javascript,${encodeURIComponent(register)}`);
