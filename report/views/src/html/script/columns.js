// Reads the data that columns.rs wrote into the page.

import { byId } from "./dom.js";

/** @param {string} text */
function decodeBase64(text) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(text);
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return bytes;
}

/** @param {HTMLElement} holder */
async function inflate(holder) {
  const inflater = new DecompressionStream("deflate");
  const writer = inflater.writable.getWriter();
  const [bytes] = await Promise.all([
    new Response(inflater.readable).arrayBuffer(),
    writer.write(decodeBase64(holder.textContent ?? "")),
    writer.close(),
  ]);
  return new Uint8Array(bytes);
}

/**
 * @template {Uint32Array | Float64Array} T
 * @param {string} name
 * @param {new (count: number) => T} List
 */
async function readColumn(name, List) {
  const holder = byId(`data-${name}`);
  const bytes = await inflate(holder);
  const values = new List(Number(holder.dataset.count));
  if (bytes.length === values.length) values.set(bytes);
  else decodeNumbers(bytes, values);
  return values;
}

/**
 * Multiplies, since a shift would stop at 32 bits.
 * @param {Uint8Array} bytes
 * @param {Uint32Array | Float64Array} values
 */
function decodeNumbers(bytes, values) {
  for (let index = 0, at = 0; index < values.length; index++) {
    let byte = bytes[at++];
    let value = byte & 0x7f;
    for (let scale = 0x80; byte & 0x80; scale *= 0x80) {
      byte = bytes[at++];
      value += (byte & 0x7f) * scale;
    }
    values[index] = value;
  }
}

/** @param {string} name */
export const readIndices = (name) => readColumn(name, Uint32Array);

/** @param {string} name Of a column whose values are under 128. */
export const readBytes = (name) => inflate(byId(`data-${name}`));

/** @param {string} name */
export const readAmounts = (name) => readColumn(name, Float64Array);

/**
 * @param {string} name
 * @param {number} start
 */
export async function readTimes(name, start) {
  const times = await readAmounts(name);
  for (let index = 0, time = start; index < times.length; index++) times[index] = time += times[index];
  return times;
}

/** @returns {Promise<Facts>} */
export async function readFacts() {
  return JSON.parse(new TextDecoder().decode(await inflate(byId("data-facts"))));
}
