// The switches that say whose code, and which waits, the views count.

import { byId, withAttributes } from "./dom.js";

/** @param {App} app */
export function switchOwnCode(app) {
  const { profile, state } = app;
  // A zoom is a path, which the other code is part of or not.
  const zoom = state.own ? [] : state.zoom.filter((it) => profile.isOwn[it] !== 0);
  app.set({ own: !state.own, zoom });
}

/** @param {App} app */
export function startSwitches(app) {
  const [own, idle] = ["own", "idle"].map(byId);
  idle.hidden = !app.profile.facts.hasIdleWaits;
  own.addEventListener("click", () => switchOwnCode(app));
  idle.addEventListener("click", () => app.set({ idle: !app.state.idle }));
  app.follow(["own", "idle"], () => {
    withAttributes(own, { "aria-pressed": app.state.own });
    withAttributes(idle, { "aria-pressed": app.state.idle });
  });
}
