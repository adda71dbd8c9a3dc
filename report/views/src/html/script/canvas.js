// What the drawings share.

import { element } from "./dom.js";
import { themed } from "./theme.js";

/**
 * Clears a canvas and gives it the screen's resolution.
 * @param {HTMLCanvasElement} canvas
 */
export function beginDrawing(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `12px ${themed("sans")}`;
  pen.textBaseline = "middle";
  return { pen, width, height };
}

/**
 * As much of a text as fits, without its middle, since names tend to differ at their ends.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} room
 */
export function fittedText(pen, text, room) {
  if (room < 20) return "";
  // No character is narrower than 3 pixels, and a C++ name can have thousands.
  if (text.length <= room / 3 && pen.measureText(text).width <= room) return text;
  const characters = [...text];
  for (let count = Math.min(characters.length - 1, Math.floor(room / 3)); count >= 2; ) {
    const tail = count < 6 ? 0 : count >> 1;
    const shown = [...characters.slice(0, count - tail), "…", ...characters.slice(characters.length - tail)].join("");
    const { width } = pen.measureText(shown);
    if (width <= room) return shown;
    count = Math.min(count - 1, Math.floor((count * room) / width));
  }
  return "";
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} room
 */
export const drawFitted = (pen, text, x, y, room) => pen.fillText(fittedText(pen, text, room), x, y);

/**
 * A drawing of any height in a scrolling box. Only what shows is drawn.
 * @param {HTMLElement} box
 * @param {() => void} draw
 */
export function scrollingCanvas(box, draw) {
  const canvas = document.createElement("canvas");
  const spacer = element("div");
  box.append(canvas, spacer);
  box.addEventListener("scroll", draw);
  new ResizeObserver(draw).observe(box);
  return {
    canvas,
    /** @param {number} height */
    begin(height) {
      // In whole pixels, since a canvas that is stretched by a fraction of one is blurred.
      const shown = Math.floor(box.getBoundingClientRect().height);
      canvas.style.height = `${shown}px`;
      spacer.style.height = `${Math.max(0, height - shown)}px`;
      canvas.style.width = `${box.clientWidth}px`;
      const drawing = beginDrawing(canvas);
      drawing.pen.translate(0, -box.scrollTop);
      return { ...drawing, top: box.scrollTop, bottom: box.scrollTop + drawing.height };
    },
  };
}

/**
 * Where the pointer is in a box's content.
 * @param {HTMLElement} box
 * @param {MouseEvent} event
 */
export function pointIn(box, event) {
  const { left, top, width, height } = box.getBoundingClientRect();
  const [x, y] = [event.clientX - left, event.clientY - top];
  return { x, y: y + box.scrollTop, isInside: x >= 0 && y >= 0 && x < width && y < height };
}
