// Measures the wall-clock time of `retake check` on an Express app whose 200 routes each take 20 ms.
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import express from "express";
import { formatDuration, computeMedian, RETAKE_BINARY, createTempDirectory, timeCommand } from "./lib/measure.mjs";
import { startServer } from "./lib/serve.mjs";

const ROUTE_COUNT = 200;
const DELAY_MS = 20;
const RUN_COUNT = 9;

export async function benchmarkCheck() {
  const items = Array.from({ length: 20 }, (_, id) => ({ id, name: `Item ${id}`, at: new Date(), tags: ["a", "b"] }));
  let requestCount = 0;
  const app = express().get("/api/things/:id", (_, response) => {
    requestCount += 1;
    setTimeout(() => response.json({ items }), DELAY_MS);
  });
  const server = await startServer(app);
  const cwd = createTempDirectory();
  try {
    const routes = Array.from({ length: ROUTE_COUNT }, (_, id) => `[[api.routes]]\npath = "/api/things/${id}"\n`);
    await writeFile(join(cwd, "retake.toml"), `baseUrl = "${server.url}"\n${routes.join("")}`);
    await timeCommand([RETAKE_BINARY, "snapshot"], { cwd });
    const durations = [];
    for (requestCount = 0; durations.length < RUN_COUNT;)
      durations.push(await timeCommand([RETAKE_BINARY, "check", "--json"], { cwd }));
    if (requestCount < ROUTE_COUNT * RUN_COUNT) throw new Error(`only ${requestCount} requests were made`);
    console.log(
      `check, ${ROUTE_COUNT} routes of ${DELAY_MS} ms each: ${formatDuration(computeMedian(durations))} (target: under 1 s)`,
    );
  } finally {
    server.close();
    await rm(cwd, { recursive: true });
  }
}
