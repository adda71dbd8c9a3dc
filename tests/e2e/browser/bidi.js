// A WebDriver BiDi connection: commands with their answers, and events.
/* eslint-env node */
"use strict";

const { once } = require("events");

// Only Debian's own build of node looks for Debian's modules unasked.
module.paths.push("/usr/share/nodejs");
const WebSocket = require("ws");

/**
 * @param {number} port On this machine.
 * @param {(method: string, params: object) => void} onEvent
 * @returns {Promise<(method: string, params?: object) => Promise<any>>} Sends a command.
 */
async function connect(port, onEvent) {
  const socket = new WebSocket(`ws://127.0.0.1:${port}/session`);
  await once(socket, "open");
  const waiting = [];
  socket.on("message", (text) => {
    const message = JSON.parse(text);
    if (message.type === "event") onEvent(message.method, message.params);
    else waiting[message.id](message);
  });
  const ended = { error: "no answer", message: "the browser ended" };
  for (const event of ["close", "error"]) socket.on(event, () => waiting.forEach((settle) => settle(ended)));

  return async (method, params = {}) => {
    const { result, error, message } = await new Promise((settle) => {
      const id = waiting.push(settle) - 1;
      socket.send(JSON.stringify({ id, method, params }), (failure) => failure && settle(ended));
    });
    if (error) throw new Error(`${method}: ${error}: ${message}`);
    return result;
  };
}

module.exports = { connect };
