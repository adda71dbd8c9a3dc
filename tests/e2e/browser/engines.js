// What differs between the browsers: how to start one, headless and offline, and how to give it a dark theme.
/* eslint-env node */
"use strict";

const { writeFileSync } = require("fs");
const { join } = require("path");

/**
 * @typedef {object} Engine
 * @property {(profile: string) => {command: string[], capabilities: object}} prepare Gets an empty folder.
 * @property {RegExp} portLine Where the command prints the port that it listens on.
 * @property {(send: Function, context: string, scheme: "light" | "dark") => Promise<unknown>} preferScheme
 */

const CHROMIUM_FLAGS = [
  "--headless",
  "--disable-gpu",
  "--disable-background-networking",
  "--disable-component-update",
  "--host-resolver-rules=MAP * ~NOTFOUND",
  "--no-proxy-server",
  "--remote-debugging-pipe",
  // Chromium refuses to run as root with a sandbox.
  ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
];

/** @type {Engine} */
const chromium = {
  prepare: (profile) => ({
    command: ["chromedriver", "--port=0"],
    capabilities: { "goog:chromeOptions": { args: [...CHROMIUM_FLAGS, `--user-data-dir=${profile}`] } },
  }),
  portLine: /started successfully on port (\d+)/,
  async preferScheme(send, context, value) {
    const { session } = await send("goog:cdp.getSession", { context });
    const params = { features: [{ name: "prefers-color-scheme", value }] };
    await send("goog:cdp.sendCommand", { session, method: "Emulation.setEmulatedMedia", params });
  },
};

const FIREFOX_PREFERENCES = {
  "app.normandy.enabled": false,
  "app.update.disabledForTesting": true,
  "datareporting.policy.dataSubmissionEnabled": false,
  "extensions.update.enabled": false,
  "media.gmp-manager.updateEnabled": false,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "toolkit.telemetry.enabled": false,
  // These two stop whichever service the list misses.
  "network.dns.disabled": true,
  "network.proxy.type": 0,
  // Processes that are started ahead of need only slow a short tour.
  "browser.newtab.preload": false,
  "dom.ipc.processPrelaunch.enabled": false,
  // A key's scrolling is over when the key has been pressed.
  "general.smoothScroll": false,
};

/** @type {Engine} */
const firefox = {
  prepare(profile) {
    const line = ([name, value]) => `user_pref("${name}", ${value});\n`;
    writeFileSync(join(profile, "user.js"), Object.entries(FIREFOX_PREFERENCES).map(line).join(""));
    const flags = ["--headless", "--no-remote", "--remote-debugging-port=0", "--remote-allow-system-access"];
    return { command: ["firefox-esr", ...flags, "--profile", profile, "about:blank"], capabilities: {} };
  },
  portLine: /WebDriver BiDi listening on ws:\/\/[^:]+:(\d+)/,
  // Firefox has no command for this, so its own window changes the user's setting. That takes system access.
  async preferScheme(send, _, scheme) {
    const [{ context }] = (await send("browsingContext.getTree", { "moz:scope": "chrome" })).contexts;
    const expression = `Services.prefs.setIntPref("layout.css.prefers-color-scheme.content-override", ${scheme === "dark" ? 0 : 1})`;
    await send("script.evaluate", { expression, target: { context }, awaitPromise: false });
  },
};

module.exports = { ENGINES: { chromium, firefox } };
