// Runs Perfetto's trace processor, from the folder in the first argument, as the web worker that it
// was built to be. Its requests come from standard input, and its replies go to standard output.
/* eslint-env node */
"use strict";

const { readFileSync } = require("fs");
const { join } = require("path");

const read = (name) => readFileSync(join(process.argv[2], name));

Object.assign(global, {
  self: global,
  WorkerGlobalScope: class {},
  location: { href: "worker:/" },
  // The worker asks for its WebAssembly this way. It gets the file, and nothing is sent.
  XMLHttpRequest: class {
    open() {}
    send() {
      this.response = read("trace_processor.wasm");
    }
  },
});

// It refuses to start if it sees Node.js. Newer versions of that could run a 64-bit build, which
// is not installed, so the test for 64-bit memory must fail.
const bundle = read("engine_bundle.js").toString().replace("this.useMemory64=", "$&false&&");
const log = new console.Console(process.stderr);
new Function("process", "require", "console", bundle)(undefined, undefined, log);

setImmediate(() => {
  const port = { postMessage: (reply) => process.stdout.write(reply) };
  global.onmessage({ data: port });
  process.stdin.on("data", (data) => port.onmessage({ data }));
});
