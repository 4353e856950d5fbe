// Navigation, and mocked requests.

import { buildScript, byRole, byText, click, input, intercept, navigate, read, type, waitFor } from "../case.mjs";

const buildPagePath = (html, queryPrefix = "") => `/page?${queryPrefix}html=${encodeURIComponent(html).replaceAll("'", "%27")}`;
const ARRIVED = byRole("heading", "Arrived");
const SLOW_PATH = "/page?delay=300";

/** Builds a page whose button sends `requests` sequentially and logs the responses. */
const buildFetchPage = (...requests) =>
  `<button>Ask</button>${buildScript(`
    const other = "http://localhost:" + location.port;
    document.querySelector("button").onclick = async () => {
      for (const [url, options] of ${JSON.stringify(requests.map((request) => [request].flat()))}) {
        await fetch(url.replace("OTHER", other), options).then(
          async (response) => log(url, response.status, response.headers.get("content-type"), await response.text()),
          () => log(url, "failed"),
        );
      }
      document.body.append("Done");
    }`)}`;
const buildMockCase = (name, intercepts, ...requests) => ({ name, html: buildFetchPage(...requests), steps: [...intercepts, click("button"), waitFor(byText("Done"))] });
const buildOkResponse = (body) => ({ status: 200, body });

const URLS = ["/api/a", "/api/a/b", "/api/a?x=1", "/api/ax", "/api/a.json", "/api/b.png", "/api/v1/a", "/api/A", "/api/a/", "/api/a?to=/b", "/api/[a]"];
const GLOBS = ["**/api/a", "**/api/*", "**/api/**", "**/a*", "**/api/a?x=1", "**/api/a?", "**/*.{json,png}", "**/api/**/a", "/api/a", "/api/*/b", "api/a", "*/api/a", "**/api/a**", "**/[a]", "http://*/api/a"];

export default [
  { name: "a click waits for the page that it navigates to", html: `<a href="${SLOW_PATH}">Go</a>`, steps: [click("a"), waitFor(ARRIVED)] },
  { name: "the next step does not see the old page", html: `<a href="${buildPagePath("<button onclick=log(2)>B</button>", "delay=300&")}">Go</a><button onclick=log(1)>B</button>`, steps: [click("a"), click("button")], expectedLog: ["2"] },
  { name: "a form is submitted", html: `<form action=/page><input name=q><button>Go</button></form>`, steps: [input("input", "a b"), click("button"), waitFor(ARRIVED)] },
  { name: "a form is posted by Enter", html: `<form action="${SLOW_PATH}" method=post><input></form>`, steps: [input("input", "a"), type("Enter"), waitFor(ARRIVED)] },
  { name: "a script navigates later", html: `<button onclick="runLater(() => location = '${SLOW_PATH}')">Go</button>`, steps: [click("button"), waitFor(ARRIVED)] },
  { name: "a wait outlives several pages", html: buildScript(`runLater(() => location = "${buildPagePath(buildScript("runLater(() => location = '/page')"))}")`), steps: [waitFor(ARRIVED)] },
  { name: "a link is redirected", html: `<a href="/redirect?to=/page">Go</a>`, steps: [click("a"), waitFor(ARRIVED)] },
  { name: "a link has no content", html: `<a href="/status/204">Go</a>`, steps: [click("a"), read("a")] },
  { name: "a link is a download", html: `<a href="/download">Go</a>`, steps: [click("a"), read("a")] },
  { name: "a link opens a tab", html: `<a href="/page" target=_blank>Go</a><button onclick=log(1)>B</button>`, steps: [click("a"), click("button")], expectedLog: ["1"] },
  { name: "a link to a fragment", html: `<a href="#end">Go</a><p style="margin:2000px 0" id=end>End`, steps: [click("a")] },
  { name: "a router handles the click", html: `<a href="/page" onclick="history.pushState(0, '', '/routed'); return false">Go</a>`, steps: [click("a")] },
  { name: "back", html: `<a href="${buildPagePath("<button onclick=history.back()>Back</button>")}">Go</a>`, steps: [click("a"), click("button"), waitFor("a")] },
  { name: "leaving is confirmed", html: `<a href="/page">Go</a>${buildScript("onbeforeunload = (event) => event.preventDefault()")}`, steps: [click("a"), waitFor(ARRIVED)] },

  { name: "navigate follows a redirect", html: "", steps: [navigate("/redirect?to=/page"), read(ARRIVED)] },
  { name: "navigate shows an error page", html: "", steps: [navigate("/status/500"), read(byText("Status 500"))] },
  { name: "navigate to a fragment", path: "/page", steps: [navigate("/page#a"), navigate("/page#a")] },
  { name: "load waits for images", html: "", steps: [navigate(buildPagePath(`<img src="/api?delay=300">${buildScript("onload = () => log('load')")}`))], expectedLog: ["load"] },
  { name: "domcontentloaded does not", html: "", steps: [navigate(buildPagePath(`<p>Here<img src="/api?delay=99000">${buildScript("onload = () => log('load')")}`), "domcontentloaded"), read("p")], expectedLog: [] },
  { name: "networkidle waits for requests", html: "", steps: [navigate(buildPagePath(`<p>${buildScript("fetch('/api?delay=300').then(() => log('response'))")}`), "networkidle")], expectedLog: ["response"] },
  { name: "commit", html: "", steps: [navigate(SLOW_PATH, "commit"), waitFor(ARRIVED)] },

  ...GLOBS.map((glob) => buildMockCase(`the glob ${glob}`, [intercept(glob, buildOkResponse("mock"))], ...URLS)),
  buildMockCase("bodies", [buildOkResponse({ a: [1, "é"] }), buildOkResponse(0), { status: 204 }, { status: 500 }, { status: 422, body: [] }].map((response, index) => intercept(`**/api/${index}`, response)), "/api/0", "/api/1", "/api/2", "/api/3", "/api/4"),
  buildMockCase("the last mock wins", [intercept("**/api/*", buildOkResponse(1)), intercept("**/api/a", buildOkResponse(2))], "/api/a", "/api/b"),
  buildMockCase("by method", [intercept("**/api/a", buildOkResponse("any")), intercept("**/api/*", buildOkResponse("post"), "POST")], "/api/a", ["/api/a", { method: "POST" }], "/api/b"),
  buildMockCase(
    "another origin",
    [intercept("**/api/a", buildOkResponse("mock"))],
    "OTHER/api/a",
    ["OTHER/api/a", { credentials: "include" }],
    ["OTHER/api/a", { method: "PUT", credentials: "include", headers: { authorization: "x", "content-type": "application/json" } }],
    "OTHER/api/b",
  ),
  { name: "a mock outlives its page", html: "", steps: [intercept("**/api/a", buildOkResponse("mock")), navigate(buildPagePath(buildFetchPage("/api/a"))), click("button"), waitFor(byText("Done"))], expectedLog: ["/api/a 200 application/json \"mock\""] },
];
