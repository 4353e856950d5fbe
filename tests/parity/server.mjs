// Serves the cases' pages, and the real apps in node_modules, on loopback.

import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LOOPBACK_ONLY } from "../apps/loopback-only.mjs";

const PROBE_SCRIPT = `<script>${readFileSync(new URL("probe.js", import.meta.url))}</script>`;
const CONTENT_TYPES = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml" };

const buildPage = (html) => ({ type: "text/html", body: `<!doctype html><meta charset=utf-8>${PROBE_SCRIPT}${html}` });

async function buildResponse(cases, request) {
  const { pathname, searchParams } = new URL(request.url, "http://localhost");
  const [, routeName, routeParameter] = pathname.split("/");
  await sleep(Number(searchParams.get("delay")));
  switch (routeName) {
    case "case":
      return buildPage(cases[routeParameter].html);
    case "page":
      return buildPage(searchParams.get("html") ?? "<h1>Arrived</h1>");
    case "redirect":
      return { status: 302, headers: { location: searchParams.get("to") } };
    case "status":
      return { ...buildPage(`<h1>Status ${routeParameter}</h1>`), status: Number(routeParameter) };
    case "download":
      return { body: "a,b", headers: { "content-disposition": "attachment" } };
    case "api":
      return { body: "real" };
    default: {
      const body = await readFile(new URL(`../../node_modules${pathname}`, import.meta.url));
      const type = CONTENT_TYPES[extname(pathname)];
      return {
        type,
        body: type === "text/html" ? String(body).replace("</head>", () => `${PROBE_SCRIPT}</head>`) : body,
      };
    }
  }
}

export async function serveCases(cases) {
  const server = createServer(async (request, response) => {
    const {
      status = 200,
      type = "text/plain",
      headers,
      body,
    } = await buildResponse(cases, request).catch(() => ({ status: 404 }));
    response.writeHead(status, {
      "content-type": `${type}; charset=utf-8`,
      "content-security-policy": LOOPBACK_ONLY,
      ...headers,
    });
    response.end(body);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return `http://127.0.0.1:${server.address().port}`;
}
