// 90 marked frames. Every 15th also runs loadLevel. node_markers.c is the addon.
/* eslint-env node */

const markers = require(process.cwd() + "/markers.node");

function physics() {
  let sum = 0;
  for (let step = 0; step < 500000; step++) sum = (sum * 31 + step) | 0;
  return sum;
}

function loadLevel() {
  const heights = new Int32Array(1000000);
  for (let i = 0; i < heights.length; i++) heights[i] = (i * 2654435761) % 1000003;
  return heights.sort()[0];
}

function tick(frame) {
  markers.frameBegin();
  physics();
  if (frame % 15 === 0) loadLevel();
  markers.frameEnd();
  if (frame < 90) setTimeout(tick, 5, frame + 1);
}

tick(1);
