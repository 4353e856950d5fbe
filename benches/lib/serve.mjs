// HTTP servers on loopback.
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import express from "express";
import { LOOPBACK_ONLY } from "../../tests/apps/loopback-only.mjs";

const RECOLOR_CSS = "\nbody, body * { color: #b0306a !important; }";

/** @param {import("express").Express} app */
export async function startServer(app) {
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}`, close: () => server.close().closeAllConnections() };
}

/**
 * Serves the directory `root`. While `isRecolored` is true, it appends `RECOLOR_CSS` to every stylesheet.
 * @param {string} root
 */
export async function serveDirectory(root) {
  const state = { isRecolored: false };
  const app = express().use((request, response, next) => {
    response.set("Content-Security-Policy", LOOPBACK_ONLY);
    const file = join(root, request.path);
    if (!state.isRecolored || !file.endsWith(".css") || !existsSync(file)) return next();
    response.type("css").send(readFileSync(file, "utf8") + RECOLOR_CSS);
  });
  return Object.assign(state, await startServer(app.use(express.static(root))));
}
