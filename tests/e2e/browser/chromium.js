// Drives headless Chromium through its debugging pipe, with a real pointer and real keys.
/* eslint-env node */
"use strict";

const { spawn } = require("child_process");
const { writeFileSync } = require("fs");
const { pathToFileURL } = require("url");

const FLAGS = [
  "--headless",
  "--no-sandbox", // Chromium refuses to run as root with one.
  "--disable-gpu",
  "--disable-background-networking",
  "--host-resolver-rules=MAP * ~NOTFOUND",
  "--remote-debugging-pipe",
  "--user-data-dir=chromium",
];
const PATIENCE_MS = 300000;
const KEY_CODES = { Enter: 13, Escape: 27, ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40 };

/** @typedef {{x: number, y: number}} Point */

class Browser {
  constructor() {
    this.process = spawn("chromium", FLAGS, { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
    /** Console messages, exceptions, and requests for anything but the file. */
    this.problems = [];
    /** What to type when the page asks. */
    this.answer = "";
    this.waiting = [];
    const deadline = setTimeout(() => this.process.kill(), PATIENCE_MS);
    this.process.on("exit", () => {
      clearTimeout(deadline);
      for (const settle of this.waiting) settle({ error: { message: "Chromium ended" } });
    });
    let unread = "";
    this.process.stdio[4].setEncoding("utf8").on("data", (text) => {
      const messages = (unread + text).split("\0");
      unread = messages.pop();
      for (const message of messages) this.receive(JSON.parse(message));
    });
  }

  isExpected(url) {
    return url.startsWith("data:") || url === "about:blank" || url.split("#")[0] === this.url;
  }

  receive(message) {
    const { id, method, params } = message;
    if (id !== undefined) return this.waiting[id](message);
    const isRequest = method === "Network.requestWillBeSent" && !this.isExpected(params.request.url);
    const isLogged = ["Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"].includes(method);
    // Reading a canvas's pixels, as only the tests do, draws advice.
    const isAdvice = params?.entry?.text.includes("willReadFrequently");
    if ((isLogged && !isAdvice) || isRequest) {
      this.problems.push(JSON.stringify(params).slice(0, 600));
    }
    if (method === "Page.javascriptDialogOpening") {
      this.send("Page.handleJavaScriptDialog", { accept: true, promptText: this.answer });
    }
  }

  /**
   * @param {string} method
   * @param {object} [params]
   */
  async send(method, params) {
    const request = { id: this.waiting.length, sessionId: this.sessionId, method, params };
    this.process.stdio[3].write(`${JSON.stringify(request)}\0`);
    const { result, error } = await new Promise((resolve) => this.waiting.push(resolve));
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  async start() {
    const { targetId } = await this.send("Target.createTarget", { url: "about:blank" });
    ({ sessionId: this.sessionId } = await this.send("Target.attachToTarget", { targetId, flatten: true }));
    for (const domain of ["Page", "Runtime", "Log", "Network"]) await this.send(`${domain}.enable`);
    await this.resize(1400, 900);
  }

  finish() {
    for (const problem of this.problems) console.error(problem);
    process.exitCode = this.problems.length ? 1 : 0;
    this.sessionId = undefined;
    // Chromium may end before it answers.
    return this.send("Browser.close").catch(() => {});
  }

  resize(width, height) {
    return this.send("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false });
  }

  /** @param {"light" | "dark"} value */
  preferScheme(value) {
    return this.send("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value }] });
  }

  /**
   * Loads a file afresh, and waits until `isReady` holds in it.
   * @param {string} file
   * @param {() => unknown} isReady
   */
  async open(file, isReady, fragment = "") {
    await this.send("Page.navigate", { url: "about:blank" });
    this.url = pathToFileURL(file).href;
    await this.send("Page.navigate", { url: this.url + fragment });
    await this.waitFor(isReady);
  }

  /** Calls a function in the page. */
  async run(code, ...values) {
    const expression = `(${code})(...${JSON.stringify(values)})`;
    const reply = await this.send("Runtime.evaluate", { expression, returnByValue: true, awaitPromise: true });
    if (reply.exceptionDetails) throw new Error(`${expression}: ${reply.result.description}`);
    return reply.result.value;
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

  mouse(type, point, more) {
    return this.send("Input.dispatchMouseEvent", { type, x: point.x, y: point.y, ...more });
  }

  /** @param {Point} point */
  hover(point) {
    return this.mouse("mouseMoved", point);
  }

  /**
   * @param {Point} from
   * @param {Point} to
   */
  async drag(from, to) {
    const left = { button: "left", clickCount: 1 };
    await this.hover(from);
    await this.mouse("mousePressed", from, left);
    if (to !== from) await this.mouse("mouseMoved", to, { button: "left" });
    await this.mouse("mouseReleased", to, left);
  }

  /** @param {Point | string} target A point, or an element's selector. */
  async click(target) {
    const { x, y, width = 0, height = 0 } = typeof target === "string" ? await this.box(target) : target;
    const point = { x: Math.round(x + width / 2), y: y + height / 2 };
    await this.drag(point, point);
  }

  async press(...keys) {
    for (const key of keys) {
      const stroke = { key, windowsVirtualKeyCode: KEY_CODES[key] };
      await this.send("Input.dispatchKeyEvent", { type: "keyDown", text: key in KEY_CODES ? "" : key, ...stroke });
      await this.send("Input.dispatchKeyEvent", { type: "keyUp", ...stroke });
    }
  }

  type(text) {
    return this.send("Input.insertText", { text });
  }

  async screenshot(file) {
    await this.painted();
    writeFileSync(file, (await this.send("Page.captureScreenshot")).data, "base64");
  }
}

/**
 * Prints what `tour` returns, as JSON. Fails if it throws, or if the page logs or fetches anything.
 * @param {(browser: Browser, ...words: string[]) => Promise<unknown>} tour Gets the command's arguments.
 */
async function runTour(tour) {
  const browser = new Browser();
  try {
    await browser.start();
    console.log(JSON.stringify(await tour(browser, ...process.argv.slice(2))));
  } catch (error) {
    browser.problems.push(error.stack);
  }
  await browser.finish();
}

module.exports = { runTour };
