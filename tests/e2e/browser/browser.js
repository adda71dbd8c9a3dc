// Drives a headless browser with a real pointer and real keys. TOUR_BROWSER is `chromium`, the default, or `firefox`.
/* eslint-env node */
"use strict";

const { spawn } = require("child_process");
const { mkdtempSync, rmSync, writeFileSync } = require("fs");
const { tmpdir } = require("os");
const { join } = require("path");
const { pathToFileURL } = require("url");
const { connect } = require("./bidi.js");
const { ENGINES } = require("./engines.js");

const PATIENCE_MS = 280000;
/** WebDriver's codes for the keys that are no character. */
const KEYS = {
  Backspace: "\uE003", Tab: "\uE004", Enter: "\uE006", Shift: "\uE008", Control: "\uE009", Alt: "\uE00A",
  Escape: "\uE00C", Space: " ", PageUp: "\uE00E", PageDown: "\uE00F", End: "\uE010", Home: "\uE011",
  ArrowLeft: "\uE012", ArrowUp: "\uE013", ArrowRight: "\uE014", ArrowDown: "\uE015", Delete: "\uE017",
};

/** @typedef {{x: number, y: number}} Point */

/** @param {string} chord Such as `n`, `Enter` or `Shift+Tab`. */
function keyActions(chord) {
  const values = chord.split(/\+(?=.)/).map((key) => {
    if (!(key in KEYS) && [...key].length !== 1) throw new Error(`no key is called ${key}`);
    return KEYS[key] ?? key;
  });
  const presses = values.map((value) => ({ type: "keyDown", value }));
  return [...presses, ...values.reverse().map((value) => ({ type: "keyUp", value }))];
}

/** @param {Point} point */
const moveTo = ({ x, y }) => ({ type: "pointerMove", x, y });

/** Runs in every page. What a page's policy blocks is neither a request nor a console message of the page's own. */
function logViolations() {
  addEventListener("securitypolicyviolation", (it) => console.error(`${it.violatedDirective} blocked ${it.blockedURI}`));
}

class Browser {
  /** @param {string} name */
  constructor(name) {
    this.name = name;
    this.engine = ENGINES[name];
    if (!this.engine) throw new Error(`TOUR_BROWSER is ${name}; use ${Object.keys(ENGINES).join(" or ")}`);
    /** Console messages, exceptions, and requests for anything but the file. */
    this.problems = [];
    /** What to type when the page asks. */
    this.answer = "";
    this.profile = mkdtempSync(join(tmpdir(), "frameperf-browser-"));
  }

  /** Starts the browser in a process group of its own, and returns its port. */
  launch([program, ...flags]) {
    const env = { ...process.env, HOME: this.profile, TMPDIR: this.profile };
    this.process = spawn(program, flags, { env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
    this.group = this.process.pid;
    return new Promise((resolve, reject) => {
      let printed = "";
      const read = (text) => {
        const port = (printed += text).match(this.engine.portLine)?.[1];
        if (port) resolve(Number(port));
      };
      for (const stream of [this.process.stdout, this.process.stderr]) stream.on("data", read);
      this.ended = new Promise((ended) => this.process.on("close", ended));
      this.ended.then(() => {
        this.group = undefined;
        reject(new Error(`${program} ended: ${printed}`));
      });
      this.process.on("error", reject);
    });
  }

  async start() {
    const { command, capabilities } = this.engine.prepare(this.profile);
    this.send = await connect(await this.launch(command), (method, params) => this.receive(method, params));
    await this.send("session.new", { capabilities: { alwaysMatch: { unhandledPromptBehavior: "ignore", ...capabilities } } });
    // Firefox's first tab leaves the focus in the address bar, and then no key presses a button.
    ({ context: this.context } = await this.send("browsingContext.create", { type: "tab" }));
    const events = ["log.entryAdded", "network.beforeRequestSent", "browsingContext.userPromptOpened"];
    await this.send("session.subscribe", { events, contexts: [this.context] });
    await this.beforeEachPage(logViolations);
    await this.resize(1400, 900);
  }

  /** Nothing of the profile is kept, so the browser need not take the time to shut down. */
  kill() {
    try {
      if (this.group) process.kill(-this.group, "SIGKILL");
    } catch (error) {
      if (error.code !== "ESRCH") throw error;
    }
  }

  async finish() {
    this.kill();
    await this.ended;
    rmSync(this.profile, { recursive: true, force: true });
  }

  isExpected(url) {
    return /^(data|blob):/.test(url) || url === "about:blank" || url.split("#")[0] === this.url;
  }

  receive(method, params) {
    if (method === "log.entryAdded") {
      const calls = (params.stackTrace?.callFrames ?? []).map((it) => `\n    at ${it.functionName}:${it.lineNumber + 1}`);
      this.problems.push(`${params.level}: ${params.text}${calls.join("")}`);
    } else if (method === "network.beforeRequestSent" && !this.isExpected(params.request.url)) {
      this.problems.push(`a request for ${params.request.url}`);
    } else if (method === "browsingContext.userPromptOpened") {
      if (params.type !== "prompt") this.problems.push(`${params.type}: ${params.message}`);
      this.inTab("browsingContext.handleUserPrompt", { accept: true, userText: this.answer }).catch((error) => {
        this.problems.push(error.message);
      });
    }
  }

  inTab(method, params) {
    return this.send(method, { context: this.context, ...params });
  }

  resize(width, height) {
    return this.inTab("browsingContext.setViewport", { viewport: { width, height }, devicePixelRatio: 1 });
  }

  /** @param {"light" | "dark"} scheme */
  async preferScheme(scheme) {
    await this.engine.preferScheme(this.send, this.context, scheme);
    await this.waitFor((scheme) => matchMedia(`(prefers-color-scheme: ${scheme})`).matches, scheme);
  }

  /** @param {() => void} code Runs in each page that is opened from now on, before the page's own script. */
  beforeEachPage(code) {
    return this.send("script.addPreloadScript", { functionDeclaration: `${code}` });
  }

  /**
   * Loads a file afresh, and waits until `isReady` holds in it.
   * @param {string} file
   * @param {() => unknown} isReady
   */
  async open(file, isReady, fragment = "") {
    await this.inTab("browsingContext.navigate", { url: "about:blank", wait: "complete" });
    this.url = pathToFileURL(file).href;
    await this.inTab("browsingContext.navigate", { url: this.url + fragment, wait: "complete" });
    await this.waitFor(isReady);
  }

  /** Calls a function in the page. Its arguments and its result travel as JSON. */
  run(code, ...values) {
    return this.runIn(this.context, code, values);
  }

  /** Likewise in the page's first frame. */
  async runInFrame(code, ...values) {
    const [page] = (await this.send("browsingContext.getTree", { root: this.context })).contexts;
    return this.runIn(page.children[0].context, code, values);
  }

  async runIn(context, code, values) {
    const expression = `(async () => JSON.stringify(await (${code})(...${JSON.stringify(values)})))()`;
    const reply = await this.send("script.evaluate", { expression, target: { context }, awaitPromise: true });
    if (reply.exceptionDetails) throw new Error(`${expression}: ${reply.exceptionDetails.text}`);
    return reply.result.value && JSON.parse(reply.result.value);
  }

  async waitFor(condition, ...values) {
    while (!(await this.run(condition, ...values))) {
      if (this.problems.length) throw new Error(`the page failed while waiting for ${condition}`);
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
  }

  /** Waits until what has changed is on the screen. */
  painted() {
    return this.run(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
  }

  /** @returns {Promise<string[]>} */
  texts(selector) {
    return this.run((selector) => [...document.querySelectorAll(selector)].map((it) => it.textContent), selector);
  }

  /** @returns {Promise<DOMRect>} */
  box(selector) {
    return this.run((selector) => document.querySelector(selector).getBoundingClientRect().toJSON(), selector);
  }

  /** @param {"pointer" | "key"} type */
  perform(type, actions) {
    return this.inTab("input.performActions", { actions: [{ type, id: type, actions }] });
  }

  /** @param {Point} point */
  async hover(point) {
    await this.perform("pointer", [moveTo(point)]);
    // A browser may hold a move back until its next frame.
    await this.painted();
  }

  /**
   * @param {Point} from
   * @param {Point} to
   */
  drag(from, to) {
    const [down, up] = ["pointerDown", "pointerUp"].map((type) => ({ type, button: 0 }));
    return this.perform("pointer", [moveTo(from), down, ...(to === from ? [] : [moveTo(to)]), up]);
  }

  /** @param {Point | string} target A point, or an element's selector. */
  async click(target) {
    const { x, y, width = 0, height = 0 } = typeof target === "string" ? await this.box(target) : target;
    const point = { x: Math.round(x + width / 2), y: y + height / 2 };
    await this.drag(point, point);
  }

  /** @param {string[]} chords Characters or the names in `KEYS`, each after any modifiers, as in `Shift+Tab`. */
  async press(...chords) {
    for (const chord of chords) await this.perform("key", keyActions(chord));
  }

  /** Puts text into the focused field in one step, as pasting does, so it may hold what no key types. */
  type(text) {
    return this.run((text) => document.execCommand("insertText", false, text), text);
  }

  async screenshot(file) {
    await this.painted();
    writeFileSync(file, (await this.inTab("browsingContext.captureScreenshot")).data, "base64");
  }
}

/**
 * Prints what `tour` returns, as JSON. Fails if it throws, or if the page logs or fetches anything.
 * @param {(browser: Browser, ...words: string[]) => Promise<unknown>} tour Gets the command's arguments.
 */
async function runTour(tour) {
  const browser = new Browser(process.env.TOUR_BROWSER ?? "chromium");
  // A signal to this process's group does not reach the browser's.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => browser.kill());
  process.on("exit", () => {
    browser.kill();
    if (browser.problems.length) process.exitCode = 1;
  });
  setTimeout(() => browser.kill(), PATIENCE_MS).unref();
  try {
    await browser.start();
    console.log(JSON.stringify(await tour(browser, ...process.argv.slice(2))));
  } catch (error) {
    browser.problems.push(error.stack);
  }
  await browser.finish();
  for (const problem of browser.problems) console.error(`${browser.name}: ${problem}`);
}

module.exports = { runTour };
